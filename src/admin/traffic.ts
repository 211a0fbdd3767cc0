// Carries this process's tallies into the ledger, off the request path, so that the chart covers every instance.
import { byDeadline } from "../core/deadlines.ts";
import { grouped } from "../core/grouped.ts";
import { repeat } from "../core/loop.ts";
import { metrics } from "../core/metrics.ts";
import { OUTCOMES } from "../core/outcomes.ts";
import type { Database } from "../ledger/ledger.ts";
import { addTraffic, type Counts, pruneTraffic, type TrafficRow } from "../ledger/traffic.ts";

const MINUTE_MS = 60_000;
const FLUSH_MS = 5000;
const LAST_FLUSH_TIMEOUT_MS = 1000;
const PRUNE_MS = 3_600_000;
const KEPT_MS = 8 * 86_400_000;
/** Through an outage of Postgres. Also keeps one insert within its limit of parameters. */
const MAX_UNSENT_ROWS = 5000;

const COLUMN_OF_KIND = {
  accepted: "accepted",
  refused: "refused",
  kept: "failed",
  deferred: "failed",
} as const;

export const NO_TRAFFIC: Readonly<Counts> = { accepted: 0, refused: 0, failed: 0, failedTries: 0 };

export interface TrafficRecorder {
  run(signal: AbortSignal): Promise<unknown>;
  /** Writes what is left, once the last request has been answered. */
  finish(): Promise<void>;
}

export function trafficRecorder(db: Database): TrafficRecorder {
  const seen = new Map<string, number>();
  const unsent = new Map<string, TrafficRow>();

  function note(minute: Date, flow: string, tally: string, column: keyof Counts, total: number): void {
    const added = total - (seen.get(`${flow} ${tally}`) ?? 0);
    if (added === 0 || flow === "") return;
    seen.set(`${flow} ${tally}`, total);
    const key = `${+minute} ${flow}`;
    if (!unsent.has(key)) unsent.set(key, { minute, flow, ...NO_TRAFFIC });
    unsent.get(key)![column] += added;
    if (unsent.size > MAX_UNSENT_ROWS) unsent.delete(unsent.keys().next().value!);
  }

  const flush = grouped(async (): Promise<void[]> => {
    const minute = new Date(Math.floor(Date.now() / MINUTE_MS) * MINUTE_MS);
    for (const [flow, outcome, total] of metrics.requests) {
      note(minute, flow, outcome, COLUMN_OF_KIND[OUTCOMES[outcome].kind], total);
    }
    for (const result of ["refused", "unknown"] as const) {
      for (const [flow, name, total] of metrics[result]) {
        note(minute, flow, `${result} ${name}`, "failedTries", total);
      }
    }
    if (unsent.size > 0) await addTraffic(db, [...unsent.values()]);
    unsent.clear();
    return [];
  });

  return {
    run: (signal) =>
      Promise.all([
        repeat("recording traffic", FLUSH_MS, signal, () => flush(undefined)),
        repeat("pruning traffic", PRUNE_MS, signal, () => pruneTraffic(db, new Date(Date.now() - KEPT_MS))),
      ]),
    finish: () =>
      byDeadline(flush(undefined).catch(() => {}), performance.now() + LAST_FLUSH_TIMEOUT_MS, () => {}),
  };
}
