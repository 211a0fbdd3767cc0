import { pause, repeat } from "../core/loop.ts";
import type { Database } from "../ledger/ledger.ts";
import { pruneActions, pruneBodies, pruneEvents, pruneOperations, type Step } from "../ledger/prune.ts";
import { distinctRoutes } from "../ledger/search.ts";

const DAY_MS = 86_400_000;
/** Senders let a person resend an event for up to 30 days, and a marker must turn that away. */
const MIN_MARKER_MS = 35 * DAY_MS;
const MIN_IDEMPOTENCY_MS = DAY_MS;
const MIN_PAUSE_MS = 250;
const MAX_PAUSE_MS = 10_000;
/** How often a pass goes back for what earlier ones stepped over as unfinished, held, or finished late. */
const MAX_REWIND_MS = 3_600_000;
/** The pause after a step, as a multiple of the time that it took. A busy server makes both longer. */
const REST_FACTOR = 4;

/** Both count from an event's last change, so one that finished late is kept as long as any other. */
export interface Retention {
  keepBodiesMs: number;
  keepKeysMs: number;
}

/** Prunes finished events until `signal` aborts. Any number of instances may run it, and one works at a time. */
export function runRetention(db: Database, retention: Retention, signal: AbortSignal): Promise<void> {
  const { keepBodiesMs } = retention;
  // A body cannot outlive its event.
  const keepKeysMs = Math.max(retention.keepKeysMs, keepBodiesMs);
  const cursors = new Map<string, bigint>();
  let rewindAt = 0;

  /** False if another instance has the job. */
  async function walk(name: string, takeStep: (after: bigint) => Promise<Step>): Promise<boolean> {
    while (!signal.aborted) {
      const startedAt = performance.now();
      const step = await takeStep(cursors.get(name) ?? 0n);
      if (step === "busy") return false;
      cursors.set(name, step.after);
      if (!step.more) break;
      await pause((performance.now() - startedAt) * REST_FACTOR, signal);
    }
    return true;
  }

  async function pass(): Promise<void> {
    const now = Date.now();
    const ago = (ms: number): Date => new Date(Math.max(0, now - ms));
    if (now >= rewindAt) {
      cursors.clear();
      rewindAt = now + Math.min(MAX_REWIND_MS, keepBodiesMs);
    }
    if (!await walk("bodies", (after) => pruneBodies(db, after, ago(keepBodiesMs)))) return;
    for (const route of await distinctRoutes(db)) {
      const step = (after: bigint): Promise<Step> =>
        pruneEvents(db, route, after, ago(keepKeysMs), ago(MIN_MARKER_MS));
      if (!await walk(`route ${route}`, step)) return;
    }
    if (!await walk("actions", (after) => pruneActions(db, after, ago(keepKeysMs)))) return;
    await pruneOperations(db, ago(Math.max(keepKeysMs, MIN_IDEMPOTENCY_MS)));
  }

  const pauseMs = Math.min(MAX_PAUSE_MS, Math.max(MIN_PAUSE_MS, keepBodiesMs / 4));
  return repeat("pruning the ledger", pauseMs, signal, pass);
}
