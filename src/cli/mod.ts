import process from "node:process";
import { Command, CommanderError } from "commander";
import { flushLog } from "../core/log.ts";
import { RUNTIME } from "../core/runtime.ts";
import { errorText, printable } from "../core/text.ts";
import { VERSION } from "../core/version.ts";
import { dismissCommand } from "./dismiss.ts";
import { doctorCommand } from "./doctor.ts";
import { eraseCommand } from "./erase.ts";
import { eventsCommand } from "./events.ts";
import { initCommand } from "./init.ts";
import { migrateCommand } from "./migrate.ts";
import { Exit, UsageError } from "./output.ts";
import { reconcileCommand } from "./reconcile.ts";
import { replayCommand } from "./replay.ts";
import { resolveCommand } from "./resolve.ts";
import { sendCommand } from "./send.ts";
import { serveCommand } from "./serve.ts";
import { showCommand } from "./show.ts";
import { tailCommand } from "./tail.ts";
import { tokenCommand } from "./token.ts";
import { validateCommand } from "./validate.ts";

const COMMANDS: readonly ((program: Command) => void)[] = [
  serveCommand,
  initCommand,
  validateCommand,
  sendCommand,
  eventsCommand,
  showCommand,
  replayCommand,
  resolveCommand,
  dismissCommand,
  eraseCommand,
  reconcileCommand,
  tailCommand,
  doctorCommand,
  tokenCommand,
  migrateCommand,
];

/** Runs one command and ends the process. A command reports a failure by throwing, or with `process.exitCode`. */
export async function run(args: string[]): Promise<never> {
  const program = new Command("hookjet")
    .description("A webhook gateway: verify, record in Postgres, publish to NATS JetStream, then answer.")
    .version(`hookjet ${VERSION} (${RUNTIME})`)
    .showHelpAfterError("Add --help to see how it is used.")
    .exitOverride();
  for (const add of COMMANDS) add(program);
  // A reader such as `head` has had enough.
  process.stdout.on("error", () => process.exit(Exit.fine));

  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    flushLog();
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? Exit.fine : Exit.usage;
    } else {
      console.error(errorText(error).split("\n").map(printable).join("\n"));
      process.exitCode = error instanceof UsageError ? Exit.usage : Exit.failure;
    }
  }
  flushLog();
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))),
  );
  process.exit();
}
