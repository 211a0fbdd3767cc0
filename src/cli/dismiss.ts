import type { Command } from "commander";
import { dismiss, noteSchema } from "../recovery/mod.ts";
import { act, type ActionFlags, addActionFlags, requireSelection } from "./acting.ts";
import { addFilterFlags, parseFlag, withReader } from "./filters.ts";
import { count, examples } from "./output.ts";

export function dismissCommand(program: Command): void {
  const command = program.command("dismiss")
    .description("close unfinished events that are not wanted")
    .argument("[id...]", "hookjet's ids or senders' (default: all that match the filter)")
    .option("--note <text>", "why, for the record");
  addActionFlags(addFilterFlags(command, "close only this destination"))
    .addHelpText(
      "after",
      examples('hookjet dismiss --flow orders --destination crm --note "the CRM is retired"'),
    )
    .action((ids: string[], flags: ActionFlags & { note?: string }): Promise<void> => {
      requireSelection("dismiss", ids, flags);
      const note = flags.note === undefined ? undefined : parseFlag("--note", noteSchema, flags.note);
      return withReader((_reader, engine) =>
        act(engine, {
          name: "dismiss",
          ids,
          flags,
          confirm: ids.length === 0,
          run: (operator, filter, options) => dismiss(engine, operator, { filter, note }, options),
          describe: (
            { dryRun, changed },
          ) => [`${dryRun ? "Would dismiss" : "Dismissed"} ${count(changed, "event")}.`],
        })
      );
    });
}
