import type { Command } from "commander";
import * as v from "valibot";
import {
  noteSchema,
  replay,
  type ReplayRequest,
  replaySelection,
  type ReplaySummary,
} from "../recovery/mod.ts";
import { act, type ActionFlags, addActionFlags } from "./acting.ts";
import { withEngine } from "./context.ts";
import { addFilterFlags, parseFilter, parseFlag } from "./filters.ts";
import { count, examples, say } from "./output.ts";

const RATE_HINT = "expected events a second, such as 50 or 0.5";
const rateSchema = v.pipe(
  v.string(),
  v.decimal(RATE_HINT),
  v.transform(Number),
  v.minValue(0.001, RATE_HINT),
);
const RESUME_HINT = "expected the number that the interrupted replay printed";
const resumeSchema = v.pipe(v.string(), v.regex(/^\d{13}$/, RESUME_HINT), v.transform(Number));

interface Flags extends ActionFlags {
  again?: boolean;
  acceptDuplicateRisk?: boolean;
  rate?: string;
  note?: string;
  resume?: string;
}

export function replayCommand(program: Command): void {
  const command = program.command("replay")
    .description("deliver events from the ledger, with or without a running server")
    .argument("[id...]", "hookjet's ids or senders' (default: all that match the filter)");
  addFilterFlags(command, "to this destination only, also for events from before it was added")
    .option("--again", "repeat what was delivered too, under new message ids")
    .option("--accept-duplicate-risk", "repeat deliveries whose outcome is unknown")
    .option("--rate <number>", "at most this many events a second")
    .option("--note <text>", "why, for the record")
    .option("--resume <number>", "carry on an interrupted replay, repeating nothing that it delivered");
  addActionFlags(command)
    .addHelpText(
      "after",
      examples(
        "hookjet replay evt_1NG8Du2eZvKYlo2C",
        "hookjet replay --flow orders --state failed --since 6h",
        "hookjet replay --destination bus --since 2026-03-01T14:00Z --again --rate 200",
      ),
    )
    .action(run);
}

function run(ids: string[], flags: Flags): Promise<void> {
  parseFilter(ids, flags);
  const request: Omit<ReplayRequest, "filter"> = {
    again: flags.again,
    acceptDuplicateRisk: flags.acceptDuplicateRisk,
    rate: flags.rate === undefined ? undefined : parseFlag("--rate", rateSchema, flags.rate),
    note: flags.note === undefined ? undefined : parseFlag("--note", noteSchema, flags.note),
  };
  const startedAt = flags.resume === undefined
    ? undefined
    : parseFlag("--resume", resumeSchema, flags.resume);

  return withEngine((engine) =>
    act(engine, {
      name: "replay",
      ids,
      flags: { ...flags, resume: undefined } as Flags,
      confirm: ids.length === 0,
      startedAt,
      selection: (operator, filter) => replaySelection(engine, operator, { ...request, filter }),
      async run(operator, filter, options): Promise<ReplaySummary> {
        if (!options.dryRun) {
          // Said first, since a process that is killed cannot say it afterwards.
          if (flags.again && !filter.id) {
            say(`If this is cut short, carry on with --resume ${options.startedAt}`);
          }
          await engine.prepare();
        }
        return await replay(engine, operator, { ...request, filter }, options);
      },
      describe: (summary) => describe(summary, flags),
    })
  );
}

function describe({ dryRun, matched, changed, backfilled, ok }: ReplaySummary, { again }: Flags): string[] {
  if (matched === 0) return ["Nothing to replay: no event matches."];
  if (changed === 0 && ok) {
    const hint = again ? "" : " Add --again to repeat what was delivered, resolved or dismissed.";
    return [`Nothing to replay in ${count(matched, "matching event")}.${hint}`];
  }
  const backfill = backfilled > 0
    ? `, ${backfilled.toLocaleString("en")} of them to a destination new to them`
    : "";
  const of = changed < matched ? ` of ${matched.toLocaleString("en")} that match` : "";
  return [`${dryRun ? "Would replay" : "Replayed"} ${count(changed, "event")}${of}${backfill}.`];
}
