// What the commands that change events share: count, confirm, show progress, stop on Ctrl-C, report.
import process from "node:process";
import { createInterface } from "node:readline/promises";
import type { Command } from "commander";
import { printable } from "../core/text.ts";
import type { Engine } from "../dispatch/engine.ts";
import {
  countMatches,
  type Filter,
  idempotently,
  type Operator,
  type Problem,
  PROBLEMS,
  RecoveryError,
  type RunOptions,
  type Summary,
} from "../recovery/mod.ts";
import { checkFlowNames, type FilterFlags, parseFilter } from "./filters.ts";
import { spanText } from "./layout.ts";
import { count, Exit, print, printJson, say, UsageError } from "./output.ts";

const EXAMPLES_SHOWN = 5;
const BAR_WIDTH = 30;
const REDRAW_MS = 100;

const FIXES: Partial<Record<Problem, string>> = {
  held: "Check the destination, then `resolve` these, or replay them with --accept-duplicate-risk.",
  gone: "Put it back in the flows, or `dismiss` these.",
  in_flight: "Try these again in a moment.",
};

export interface ActionFlags extends FilterFlags {
  dryRun?: boolean;
  yes?: boolean;
  actor?: string;
  idempotencyKey?: string;
  json?: boolean;
}

export interface CliAction<Result extends Summary> {
  name: string;
  ids: readonly string[];
  flags: ActionFlags;
  /** Whether a person must see the count and agree. */
  confirm: boolean;
  /** An interrupted run's, to carry it on. */
  startedAt?: number;
  run(operator: Operator, filter: Filter, options: RunOptions): Promise<Result>;
  /** The events that `run` will walk, where that is not the filter's own. */
  selection?(operator: Operator, filter: Filter): Filter;
  /** What was done, or in a dry run would be. */
  describe(result: Result): string[];
}

export function addActionFlags(command: Command): Command {
  return command
    .option("--dry-run", "only count what would be done")
    .option("-y, --yes", "do not ask first")
    .option("--actor <name>", "who is recorded as doing this (default: your login name)")
    .option("--idempotency-key <key>", "a repeat with this key prints the first result, and does nothing")
    .option("--json", "print the summary as one JSON object");
}

export function operatorOf({ actor }: { actor?: string }): Operator {
  const { SUDO_USER, USER, LOGNAME } = process.env;
  return { name: actor?.trim() || `cli:${SUDO_USER || USER || LOGNAME || "unknown"}` };
}

export function requireSelection(name: string, ids: readonly string[], flags: FilterFlags): void {
  if (Object.values(parseFilter(ids, flags)).some((part) => part !== undefined)) return;
  throw new UsageError(`Name the events to ${name}, by id or with a filter such as --flow.`);
}

export async function act<Result extends Summary>(engine: Engine, action: CliAction<Result>): Promise<void> {
  try {
    await runAction(engine, action);
  } catch (error) {
    throw error instanceof RecoveryError && error.kind === "invalid" ? new UsageError(error.message) : error;
  }
}

async function runAction<Result extends Summary>(engine: Engine, action: CliAction<Result>): Promise<void> {
  const { name, ids, flags } = action;
  const operator = operatorOf(flags);
  const began = action.startedAt ?? Date.now();
  const filter = parseFilter(ids, flags, began);
  await checkFlowNames(engine, filter);

  let total: number | undefined;
  if (flags.dryRun || (action.confirm && !flags.yes)) {
    const preview = await action.run(operator, filter, { dryRun: true, startedAt: began });
    if (flags.dryRun || preview.changed === 0) return report(action, preview);
    explain(action, preview).forEach(say);
    await confirm();
    total = preview.matched;
  } else if (process.stderr.isTTY && ids.length === 0) {
    total = await countMatches(engine, operator, action.selection?.(operator, filter) ?? filter);
  }

  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, () => stop.signal.aborted ? process.exit(Exit.failure) : stop.abort());
  }
  const { idempotencyKey: key, yes: _yes, json: _json, ...asked } = flags;
  const bar = total && process.stderr.isTTY ? progressBar(total) : undefined;
  const { result, repeated } = await idempotently(engine.ledger, operator, {
    key,
    request: [name, ids, asked],
  }, (first) => {
    const startedAt = Math.min(first, began);
    const options = { startedAt, signal: stop.signal, onProgress: bar?.draw };
    return action.run(operator, parseFilter(ids, flags, startedAt), options);
  }).finally(bar?.clear);
  if (repeated) say("This idempotency key was used before, so nothing was done. The result then:");
  report(action, result);
}

async function confirm(): Promise<void> {
  if (!process.stdin.isTTY) throw new UsageError("Nothing was changed. Add --yes to go ahead.");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D reject the question, and mean no.
  const answer = await terminal.question("Go ahead? [y/N] ").catch(() => "");
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error("Nothing was changed.");
}

function report<Result extends Summary>(action: CliAction<Result>, result: Result): void {
  if (!result.ok) process.exitCode = Exit.failure;
  if (action.flags.json) printJson(result);
  else explain(action, result).forEach(print);
  if (!result.interrupted) return;
  const how = action.name === "replay" ? ` with --resume ${result.startedAt}` : "";
  say(`Interrupted. To carry on, run the same command again${how}`);
}

function explain<Result extends Summary>(action: CliAction<Result>, result: Result): string[] {
  const lines = action.describe(result);
  for (const [problem, number] of Object.entries(result.problems) as [Problem, number][]) {
    lines.push(`${count(number, "event")}: ${PROBLEMS[problem]}. ${FIXES[problem] ?? ""}`.trimEnd());
    const examples = result.examples.filter((example) => example.problem === problem).slice(
      0,
      EXAMPLES_SHOWN,
    );
    for (const { id, senderId, message } of examples) {
      lines.push(printable(`  ${id}  ${senderId}${message === PROBLEMS[problem] ? "" : `  ${message}`}`));
    }
    if (examples.length > 0 && number > examples.length) {
      lines.push(`  and ${count(number - examples.length, "other")}`);
    }
  }
  return lines;
}

function progressBar(total: number): { draw(summary: Summary): void; clear(): void } {
  const startedAt = performance.now();
  let drawnAt = startedAt;
  return {
    draw({ matched }: Summary): void {
      const now = performance.now();
      if (now - drawnAt < REDRAW_MS) return;
      drawnAt = now;
      const share = Math.min(1, matched / total);
      const bar = "█".repeat(share * BAR_WIDTH).padEnd(BAR_WIDTH, "░");
      const left = spanText((now - startedAt) * (1 / share - 1));
      process.stderr.write(
        `\r${bar} ${matched.toLocaleString("en")} of ${count(total, "event")}, ${left} left\x1b[K`,
      );
    },
    clear: (): void => void process.stderr.write("\r\x1b[K"),
  };
}
