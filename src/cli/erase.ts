import type { Command } from "commander";
import { erase, type EraseSummary, noteSchema } from "../recovery/mod.ts";
import { act, type ActionFlags, addActionFlags, requireSelection } from "./acting.ts";
import { withEngine } from "./context.ts";
import { addFilterFlags, parseFlag } from "./filters.ts";
import { count, examples } from "./output.ts";

export function eraseCommand(program: Command): void {
  const command = program.command("erase")
    .description("remove events' stored copies and stream messages for good, leaving a marker")
    .argument("[id...]", "hookjet's ids or senders' (default: all that match the filter)")
    .option("--note <text>", "why, for the record; it is kept, so put no personal data in it");
  addActionFlags(addFilterFlags(command, "that have this destination"))
    .addHelpText(
      "after",
      examples('hookjet erase --flow stripe --text cus_9s6XKzkNRiz8i3 --note "request 2041"'),
    )
    .action((ids: string[], flags: ActionFlags & { note?: string }): Promise<void> => {
      requireSelection("erase", ids, flags);
      const note = flags.note === undefined ? undefined : parseFlag("--note", noteSchema, flags.note);
      return withEngine((engine) =>
        act(engine, {
          name: "erase",
          ids,
          flags,
          confirm: true,
          run: (operator, filter, options) => erase(engine, operator, { filter, note }, options),
          describe,
        })
      );
    });
}

function describe({ dryRun, changed, deletedMessages, beyondReach }: EraseSummary): string[] {
  if (dryRun) return [`Would erase ${count(changed, "event")}. That cannot be undone.`];
  const lines = [`Erased ${count(changed, "event")} and ${count(deletedMessages, "stream message")}.`];
  if (beyondReach.length > 0) {
    lines.push(`hookjet cannot take back what it sent to ${beyondReach.join(", ")}.`);
  }
  return lines;
}
