import type { Command } from "commander";
import { noteSchema, resolve } from "../recovery/mod.ts";
import { act, type ActionFlags, addActionFlags, requireSelection } from "./acting.ts";
import { addFilterFlags, parseFlag, withReader } from "./filters.ts";
import { count, examples } from "./output.ts";

export function resolveCommand(program: Command): void {
  const command = program.command("resolve")
    .description("close unfinished events that were seen to by other means")
    .argument("[id...]", "hookjet's ids or senders' (default: all that match the filter)")
    .requiredOption("--note <text>", "what was done instead, for the record");
  addActionFlags(addFilterFlags(command, "close only this destination"))
    .addHelpText(
      "after",
      examples('hookjet resolve evt_1NG8Du2eZvKYlo2C --note "the CRM has it as order 4711"'),
    )
    .action((ids: string[], flags: ActionFlags & { note: string }): Promise<void> => {
      requireSelection("resolve", ids, flags);
      const note = parseFlag("--note", noteSchema, flags.note);
      return withReader((_reader, engine) =>
        act(engine, {
          name: "resolve",
          ids,
          flags,
          confirm: ids.length === 0,
          run: (operator, filter, options) => resolve(engine, operator, { filter, note }, options),
          describe: (
            { dryRun, changed },
          ) => [`${dryRun ? "Would resolve" : "Resolved"} ${count(changed, "event")}.`],
        })
      );
    });
}
