import type { Command } from "commander";
import { printable } from "../core/text.ts";
import { reconcile, type ReconcileSummary } from "../recovery/mod.ts";
import { act, type ActionFlags, addActionFlags } from "./acting.ts";
import { withEngine } from "./context.ts";
import { addFilterFlags, parseFilter } from "./filters.ts";
import { aligned } from "./layout.ts";
import { count, examples } from "./output.ts";

const LOSSES_SHOWN = 10;

interface Flags extends ActionFlags {
  repair?: boolean;
}

export function reconcileCommand(program: Command): void {
  const command = program.command("reconcile")
    .description("check that the streams hold what the ledger has receipts for; exits 1 on a loss")
    .option("--repair", "publish what is lost again");
  addActionFlags(addFilterFlags(command, "check only this destination"))
    .addHelpText(
      "after",
      examples("hookjet reconcile --since 1d", "hookjet reconcile --flow orders --repair"),
    )
    .action(run);
}

function run(flags: Flags): Promise<void> {
  parseFilter([], flags);
  const { repair = false } = flags;
  return withEngine((engine) => {
    // A check must not create a missing stream. A repair's first publish does.
    engine.brokers.nats.onConnect = (): void => {};
    return act(engine, {
      name: "reconcile",
      ids: [],
      flags,
      confirm: repair,
      run: (operator, filter, options) => reconcile(engine, operator, { filter, repair }, options),
      describe: (summary) => describe(summary, repair),
    });
  });
}

function describe(summary: ReconcileSummary, repair: boolean): string[] {
  const { present, expired, consumed, lost, repaired, losses, changed, dryRun } = summary;
  const fates = Object.entries({ present, expired, consumed, lost })
    .filter(([fate, number]) => number > 0 || fate === "lost")
    .map(([fate, number]) => `${number.toLocaleString("en")} ${fate}`);
  const lines = [`Checked ${count(present + expired + consumed + lost, "receipt")}: ${fates.join(", ")}.`];
  const rows = losses.slice(0, LOSSES_SHOWN).map((
    { id, senderId, flow, destination, stream, seq },
  ) => [`  ${id}`, printable(senderId), `${flow}/${destination}`, `was ${stream} sequence ${seq}`]);
  lines.push(...aligned(rows));
  if (lost > LOSSES_SHOWN) lines.push(`  and ${count(lost - LOSSES_SHOWN, "other")}`);
  if (!dryRun) lines.push(`Published ${count(repaired, "message")} again.`);
  else if (changed > 0) {
    lines.push(`${repair ? "Would" : "--repair would"} publish ${count(changed, "event")} again.`);
  }
  return lines;
}
