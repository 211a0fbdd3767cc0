import type { Command } from "commander";
import { databaseUrl, loadSettings } from "../config/settings.ts";
import { migrate } from "../ledger/migrate.ts";
import { checkRequirements } from "../ledger/requirements.ts";
import { explainingPostgres } from "./context.ts";
import { count, examples, printJson, say } from "./output.ts";

export function migrateCommand(program: Command): void {
  program.command("migrate")
    .description("create or update the ledger's tables (serve does this too)")
    .option("--json", "print the migrations that were applied")
    .addHelpText("after", examples("DATABASE_URL=postgres://hookjet@localhost/hookjet hookjet migrate"))
    .action(async ({ json }: { json?: boolean }): Promise<void> => {
      const url = databaseUrl(loadSettings());
      await explainingPostgres(() => checkRequirements(url));
      const applied = await migrate(url);
      if (json) printJson({ applied });
      else {say(
          applied.length > 0 ? `Applied ${count(applied.length, "migration")}.` : "The ledger is up to date.",
        );}
    });
}
