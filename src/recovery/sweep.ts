// What every action shares: walking the events that a filter selects, locking each, and summing up.
import { pause, runEach } from "../core/loop.ts";
import { Slots } from "../core/slots.ts";
import type { Engine } from "../dispatch/engine.ts";
import type { Hold } from "../ledger/hold.ts";
import { type Filter, type Listed, listEvents } from "../ledger/search.ts";
import { type Operator, visibleTo } from "./operator.ts";
import { findOne } from "./search.ts";

const PAGE = 512;
/** Enough for the ledger's groups to fill, and half of the engine's room. */
const IN_FLIGHT = 512;
const MAX_EXAMPLES = 20;
const LOCK_WAIT_MS = 2000;
const LOCK_POLL_MS = 40;

/** Why an event did not come to what was asked for. */
export const PROBLEMS = {
  failed: "tried without success",
  in_flight: "being handled by someone else",
  pruned: "body no longer kept",
  held: "outcome unknown, so a repeat may be a duplicate",
  gone: "flow or destination no longer exists",
  upstream: "http_request, which is replayed only by id",
  rejected: "still rejected",
  closed: "nothing left to close",
} as const;
export type Problem = keyof typeof PROBLEMS;

export interface Visit {
  /** The event was acted on, or in a dry run would be. It can have a problem as well. */
  changed: boolean;
  problem?: Problem;
  message?: string;
}

export interface Summary {
  /** No event had a problem, and the run was not interrupted. */
  ok: boolean;
  dryRun: boolean;
  interrupted: boolean;
  startedAt: number;
  matched: number;
  changed: number;
  problems: Partial<Record<Problem, number>>;
  /** The first few events with a problem. */
  examples: { id: string; senderId: string; problem: Problem; message: string }[];
}

export interface RunOptions {
  /** Counts what would be done, and takes no lock. */
  dryRun?: boolean;
  /** A filter selects nothing that arrived later. Give an interrupted run's to carry it on. Default: now. */
  startedAt?: number;
  /** Ends the run once the events in flight are done. */
  signal?: AbortSignal;
  /** Called after each event, with the same object. */
  onProgress?: (summary: Readonly<Summary>) => void;
}

export const UNCHANGED: Visit = { changed: false };

/** Visits each selected event, oldest first and many at once. An id that is unknown or ambiguous stops all. */
export async function sweep(
  { ledger }: Engine,
  operator: Operator,
  filter: Filter,
  options: RunOptions,
  visit: (row: Listed) => Visit | Promise<Visit>,
): Promise<Summary> {
  const { dryRun = false, startedAt = Date.now(), signal, onProgress } = options;
  const selection = { ...visibleTo(operator, filter) };
  if (filter.id) {
    const ids = selection.id = [...filter.id];
    await runEach(filter.id, 4, async (id, index) => {
      ids[index] = (await findOne(ledger, { ...operator, flows: selection.flow }, id)).event.id;
    });
  } else {
    selection.until = Math.min(filter.until ?? Infinity, startedAt + 1);
  }

  const summary: Summary = {
    ok: true,
    dryRun,
    interrupted: false,
    startedAt,
    matched: 0,
    changed: 0,
    problems: {},
    examples: [],
  };
  const slots = new Slots(IN_FLIGHT);
  const errors: unknown[] = [];

  async function run(row: Listed): Promise<void> {
    try {
      tally(summary, row, await visit(row));
      onProgress?.(summary);
    } catch (error) {
      if (signal?.aborted && error === signal.reason) summary.interrupted = true;
      else errors.push(error);
    }
    slots.give();
  }

  try {
    let after: bigint | undefined;
    do {
      const page = await listEvents(ledger.db, selection, { order: "oldest", limit: PAGE, after });
      after = page[PAGE - 1]?.seq;
      for (const row of page) {
        if (signal?.aborted) summary.interrupted = true;
        if (summary.interrupted || errors.length > 0) break;
        if (!slots.tryTake()) await slots.take();
        void run(row);
      }
    } while (after !== undefined && !summary.interrupted && errors.length === 0);
  } finally {
    await slots.take(IN_FLIGHT);
  }
  if (errors.length > 0) throw errors[0];
  summary.ok &&= !summary.interrupted;
  return summary;
}

function tally(summary: Summary, { event }: Listed, { changed, problem, message }: Visit): void {
  summary.matched++;
  if (changed) summary.changed++;
  if (!problem) return;
  summary.ok = false;
  summary.problems[problem] = (summary.problems[problem] ?? 0) + 1;
  if (summary.examples.length === MAX_EXAMPLES) return;
  summary.examples.push({
    id: event.id,
    senderId: event.senderId,
    problem,
    message: message ?? PROBLEMS[problem],
  });
}

/** Runs `work` under the event's lock, which it waits a moment for. Unless `work` releases it, nothing is written. */
export function withHold(
  engine: Engine,
  { event }: Listed,
  options: { withPayload: boolean },
  work: (hold: Hold) => Promise<Visit>,
): Promise<Visit> {
  return engine.withRoom(options.withPayload ? event.sizeBytes : 0, async () => {
    const giveUpAt = performance.now() + LOCK_WAIT_MS;
    let hold = await engine.ledger.locks.take(event.id, options);
    while (hold === "in_flight" && performance.now() < giveUpAt) {
      await pause(LOCK_POLL_MS);
      hold = await engine.ledger.locks.take(event.id, options);
    }
    if (hold === "unavailable") throw ledgerLost();
    if (typeof hold === "string") return { changed: false, problem: hold === "missing" ? "pruned" : hold };
    try {
      return await work(hold);
    } finally {
      await hold.drop();
    }
  });
}

/** Commits an operator's change so that it survives a crash of Postgres, and unlocks the event. */
export async function commit(hold: Hold): Promise<void> {
  hold.durable = true;
  if (!await hold.release()) throw ledgerLost();
}

export function ledgerLost(): Error {
  return new Error("Lost the connection to Postgres. What was done is recorded; the rest is as it was.");
}
