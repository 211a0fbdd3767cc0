import type { Flow, Target } from "../config/flow.ts";
import { type Delivery, isOpen } from "../core/event.ts";
import { logRepeating } from "../core/log.ts";
import { pause, repeat, runEach } from "../core/loop.ts";
import { errorText } from "../core/text.ts";
import { type Due, dueLanes, dueWork, type Lane } from "../ledger/backlog.ts";
import { dispatch, holdIfInterrupted } from "./dispatch.ts";
import { type Engine, weightOf } from "./engine.ts";
import { adoptOrphans } from "./orphans.ts";
import { close, noteError } from "./try.ts";

const POLL_MS = 200;
const ORPHAN_POLL_MS = 500;
/** A lane starts with a small page, and rests if none of that gets through. */
const PROBE_PAGE = 64;
const FULL_PAGE = 2048;
const SHARE_POLL_MS = 20;
const REST_MS = 1000;
const STRANDED_LOG_MS = 600_000;

/** Finishes failed and orphaned events until `signal` aborts. Any number of instances may run it. */
export async function runRetryLoop(engine: Engine, signal: AbortSignal): Promise<void> {
  const running = new Map<string, Promise<void>>();
  const strandedAt = new Map<string, number>();

  async function startLanes(): Promise<void> {
    if (!engine.ledger.locks.isReady) return;
    for (const lane of await dueLanes(engine.ledger.quick, new Date())) {
      const key = `${lane.flow} ${lane.destination}`;
      if (running.has(key)) continue;
      if (!resolve(engine, lane) && Date.now() - (strandedAt.get(key) ?? 0) > STRANDED_LOG_MS) {
        strandedAt.set(key, Date.now());
        logRepeating(
          "stranded",
          "warn",
          "events wait for a destination that is in no flow; restore or dismiss it",
          { ...lane },
        );
      }
      const drained = drainLane(engine, lane, signal)
        .catch((error) =>
          logRepeating("lane", "warn", "retrying failed", { ...lane, error: errorText(error) })
        );
      running.set(key, drained.finally(() => running.delete(key)));
    }
  }

  await Promise.all([
    repeat("looking for retries", POLL_MS, signal, startLanes),
    repeat("looking for orphans", ORPHAN_POLL_MS, signal, () => adoptOrphans(engine)),
  ]);
  await Promise.all(running.values());
}

function resolve(engine: Engine, lane: Lane): { flow: Flow; target: Target } | undefined {
  const flow = engine.flows.get(lane.flow);
  const target = flow?.targets.get(lane.destination);
  return target && { flow: flow!, target };
}

/** A destination that is down is left alone, unless its retries can run out. */
function isWorthTrying({ destination, backoff }: Target): boolean {
  return destination.hasRoom() || backoff.forMs < Infinity;
}

async function drainLane(engine: Engine, lane: Lane, signal: AbortSignal): Promise<void> {
  const now = new Date();
  let after: Due | undefined;
  for (let limit = PROBE_PAGE; !signal.aborted;) {
    const resolved = resolve(engine, lane);
    if (!resolved || !isWorthTrying(resolved.target)) return;
    const { flow, target } = resolved;
    const page = await dueWork(engine.ledger.quick, lane, { now, limit, after });

    let closed = 0;
    let failed = 0;
    // Half of the destination's limit, so that a backlog leaves room for new events.
    await runEach(page, Math.ceil(target.destination.concurrency / 2), async ({ id, sizeBytes }) => {
      while (!engine.hasShare(target) && !signal.aborted) await pause(SHARE_POLL_MS);
      if (signal.aborted || !isWorthTrying(target)) return;
      engine.addShare(target, weightOf(sizeBytes));
      const delivery = await engine.withRoom(sizeBytes, () => retry(engine, flow, target, id))
        .finally(() => engine.addShare(target, -weightOf(sizeBytes)));
      if (delivery) isOpen(delivery) ? failed++ : closed++;
    });
    if (page.length < limit) return;
    if (failed > 0 && closed === 0) return await pause(REST_MS, signal);
    if (closed > 0) limit = FULL_PAGE;
    after = page.at(-1);
  }
}

/** Gives one event's delivery its next try. Undefined if someone else has the event, or has seen to it. */
async function retry(engine: Engine, flow: Flow, target: Target, id: string): Promise<Delivery | undefined> {
  const hold = await engine.ledger.locks.take(id, { withPayload: true });
  if (typeof hold === "string") return undefined;
  const delivery = hold.event.story.deliveries.find(({ name }) => name === target.name);
  if (!delivery || !isOpen(delivery) || (delivery.nextTryAt ?? 0) > Date.now()) {
    await hold.drop();
    return undefined;
  }

  if (hold.payload && target.automatic) {
    await dispatch(engine, hold, flow, [delivery]);
  } else {
    if (!holdIfInterrupted(delivery)) {
      noteError(delivery, "the process stopped before the delivery, and only the sender can repeat it");
      close(delivery, "failed");
    }
    await hold.release();
  }
  return delivery;
}
