import { byDeadline } from "../core/deadlines.ts";
import { logRepeating } from "../core/log.ts";
import { errorText } from "../core/text.ts";
import { type LaneSize, laneSizes, type Waiting, waitingEvents } from "../ledger/gauges.ts";
import type { Instance } from "./instance.ts";

const FRESH_MS = 2000;
/** Well inside Prometheus's default scrape timeout of 10 s. */
const WAIT_MS = 4000;

export interface Gauges {
  lanes: LaneSize[];
  waiting: Waiting[];
}

/** Undefined while the ledger cannot be read. */
export type GaugeReader = () => Promise<Gauges | undefined>;

/** Reads the ledger's open work. However many ask, one read runs at a time, and its result is shared briefly. */
export function gaugeReader(instance: Instance): GaugeReader {
  let latest: { staleAt: number; gauges: Promise<Gauges | undefined> } | undefined;

  async function read(): Promise<Gauges | undefined> {
    const { db } = instance.engine.ledger;
    try {
      return { lanes: await laneSizes(db), waiting: await waitingEvents(db) };
    } catch (error) {
      logRepeating("gauges", "warn", "cannot measure the backlog", { error: errorText(error) });
      return undefined;
    }
  }

  return function readGauges(): Promise<Gauges | undefined> {
    if (instance.phase === "starting") return Promise.resolve(undefined);
    if (!latest || performance.now() > latest.staleAt) {
      const fresh = latest = { staleAt: Infinity, gauges: read() };
      void fresh.gauges.then(() => fresh.staleAt = performance.now() + FRESH_MS);
    }
    return byDeadline(latest.gauges, performance.now() + WAIT_MS, () => undefined);
  };
}
