import type { Flow } from "../config/flow.ts";
import { type Delivery, isOpen } from "../core/event.ts";
import { log } from "../core/log.ts";
import { errorText } from "../core/text.ts";
import type { Hold } from "../ledger/hold.ts";
import { type Engine, weightOf } from "./engine.ts";
import { close, type Job, noteError, tryJob } from "./try.ts";

/** A sender who is waiting for the run. */
export interface Caller {
  /** For the destinations that are waited for, on the clock of `performance.now()`. */
  deadline: number;
  /** Wait for none of them, whatever their `delivery_mode`. */
  async: boolean;
  /** Called once those are done, and before their results are written, to record the reply with them. */
  conclude(waited: readonly Job[]): void;
}

/**
 * Runs `deliveries` of a held event, writes the results and releases the hold. Requests, the retry loop and
 * replay all come through here. With a `caller` it resolves when that one can be answered, and async
 * destinations go on behind it. False if the run could not be recorded before it began, so nothing was sent.
 */
export async function dispatch(
  engine: Engine,
  hold: Hold,
  flow: Flow,
  deliveries: readonly Delivery[],
  caller?: Caller,
): Promise<boolean> {
  const jobs = openJobs(hold, flow, deliveries);
  let detached = false;
  try {
    // A new event's claim already says that a run began. For any other, this does, in case the process dies.
    if (!hold.isNew && jobs.length > 0 && !await hold.save()) return false;
    if (!caller) {
      await runJobs(hold, flow, jobs, Infinity);
      return true;
    }

    const waited = caller.async ? [] : jobs.filter(({ target }) => !target.async);
    if (waited.length > 0) await runWaited(hold, flow, waited, caller.deadline);
    caller.conclude(waited);
    if (waited.length === jobs.length) return true;

    // What finds no room stays in the ledger, for the retry loop.
    const later = jobs.filter((job) =>
      !waited.includes(job) && job.target.destination.hasRoom() && engine.hasShare(job.target)
    );
    const weight = weightOf(hold.event.sizeBytes);
    if (later.length === 0 || !engine.room.tryTake(weight)) return true;
    detached = true;
    for (const { target } of later) engine.addShare(target, weight);
    const saved = waited.length > 0 || !hold.isNew ? hold.save(hold.durable) : undefined;
    void (async () => {
      try {
        if (saved) await saved;
        await runJobs(hold, flow, later, Infinity);
      } catch (error) {
        log("error", "an async delivery met a bug", { id: hold.event.id, error: errorText(error) });
      }
      await finish(hold, jobs);
      for (const { target } of later) engine.addShare(target, -weight);
      engine.room.give(weight);
    })();
    await saved;
    return true;
  } finally {
    if (!detached) await finish(hold, jobs);
  }
}

function openJobs(hold: Hold, flow: Flow, deliveries: readonly Delivery[]): Job[] {
  const jobs: Job[] = [];
  const now = Date.now();
  for (const delivery of deliveries) {
    const target = flow.targets.get(delivery.name);
    // One whose destination has left the flow waits for it to return.
    if (!target || (target.holdUnknown && holdIfInterrupted(delivery))) continue;
    jobs.push({ delivery, target, unsureSince: delivery.unsureSince });
    delivery.unsureSince ??= now;
    if (!isOpen(delivery) || delivery.state === "running") delivery.state = "retrying";
    if (!hold.payload) throw new Error(`Cannot dispatch ${hold.event.id}: its payload was not loaded`);
  }
  return jobs;
}

/** A delivery found `running` under a free lock was cut short in the middle of a try. */
export function holdIfInterrupted(delivery: Delivery): boolean {
  if (delivery.state !== "running") return false;
  noteError(delivery, "the process stopped during a try, which may have arrived");
  close(delivery, "unknown");
  return true;
}

async function runWaited(hold: Hold, flow: Flow, jobs: readonly Job[], deadline: number): Promise<void> {
  if (flow.config.delivery_failure_policy === "skip_failed") {
    return await runJobs(hold, flow, jobs, deadline, flow.fallback);
  }
  for (const job of jobs) {
    await tryJob(hold, flow, job, deadline, flow.fallback);
    if (!job.delivery.receipt) return;
    if (needsSave(jobs)) await hold.save(hold.durable);
  }
}

async function runJobs(
  hold: Hold,
  flow: Flow,
  jobs: readonly Job[],
  deadline: number,
  fallback?: Flow["fallback"],
): Promise<void> {
  // Every try ends before the lock is released, even if one of them meets a bug.
  const ends = await Promise.allSettled(jobs.map(async (job) => {
    await tryJob(hold, flow, job, deadline, fallback);
    if (needsSave(jobs)) await hold.save(hold.durable);
  }));
  for (const end of ends) if (end.status === "rejected") throw end.reason;
}

/** While tries are left, results are saved as they come, unless every destination would drop a repeat. */
function needsSave(jobs: readonly Job[]): boolean {
  return jobs.some(({ result }) => !result) && jobs.some(({ target }) => !target.destination.deduplicates);
}

function finish(hold: Hold, jobs: readonly Job[]): Promise<boolean> {
  for (const { delivery, target, result, unsureSince } of jobs) {
    if (!result) delivery.unsureSince = unsureSince;
    if (isOpen(delivery) && !(hold.kept && target.automatic)) close(delivery, "failed");
  }
  return hold.release();
}
