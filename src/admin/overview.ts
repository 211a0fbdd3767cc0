// Each flow's open work and recent traffic.
import * as v from "valibot";
import { mayUseFlow } from "../core/access.ts";
import { WAITING_STATES } from "../ledger/gauges.ts";
import { type Counts, readTraffic } from "../ledger/traffic.ts";
import type { Caller } from "./caller.ts";
import { AdminError, parse } from "./errors.ts";
import { NO_TRAFFIC } from "./traffic.ts";

const MINUTE_MS = 60_000;

export const RANGES = {
  "1h": { buckets: 60, bucketMs: MINUTE_MS },
  "24h": { buckets: 72, bucketMs: 20 * MINUTE_MS },
  "7d": { buckets: 84, bucketMs: 120 * MINUTE_MS },
} as const;
export type Range = keyof typeof RANGES;

const trafficQuery = v.strictObject({ range: v.optional(v.picklist(Object.keys(RANGES) as Range[]), "1h") });

export interface DestinationStatus {
  name: string;
  /** False for a backlog whose destination is no longer in the flow. */
  configured: boolean;
  /** False while this instance knows it to be down or full. */
  available: boolean;
  backlog: number;
  oldestReceivedAt?: number;
}

export interface FlowStatus {
  name: string;
  /** Both are missing for a flow that has left open work behind. */
  path?: string;
  provider?: string;
  waiting: Record<typeof WAITING_STATES[number], number>;
  destinations: DestinationStatus[];
}

export interface Traffic {
  range: Range;
  /** When the first bucket starts. The last one is still filling. */
  since: number;
  bucketMs: number;
  flows: { name: string; buckets: Counts[] }[];
}

export async function flowStatuses({ instance, access, readGauges }: Caller): Promise<FlowStatus[]> {
  const gauges = await readGauges();
  if (!gauges) throw new AdminError("unavailable", "Postgres did not answer. Try again.");
  const { flows } = instance.engine;
  const names = new Set([...flows.keys(), ...[...gauges.lanes, ...gauges.waiting].map(({ flow }) => flow)]);
  return [...names].filter((name) => mayUseFlow(access, name)).map((name) => {
    const flow = flows.get(name);
    const lanes = new Map(
      gauges.lanes.filter(({ flow }) => flow === name).map((lane) => [lane.destination, lane]),
    );
    const waiting = WAITING_STATES.map((state) => [
      state,
      gauges.waiting.find((row) => row.flow === name && row.state === state)?.events ?? 0,
    ]);
    return {
      name,
      path: flow && (flow.path || "/"),
      provider: flow?.sender.provider,
      waiting: Object.fromEntries(waiting),
      destinations: [...new Set([...flow?.targets.keys() ?? [], ...lanes.keys()])].map((name) => ({
        name,
        configured: flow?.targets.has(name) === true,
        available: flow?.targets.get(name)?.destination.hasRoom() === true,
        backlog: lanes.get(name)?.deliveries ?? 0,
        oldestReceivedAt: lanes.get(name)?.oldest.getTime(),
      })),
    };
  });
}

export async function findTraffic(
  { instance: { engine }, access }: Caller,
  query: unknown,
): Promise<Traffic> {
  const { range } = parse(trafficQuery, query);
  const { buckets: length, bucketMs } = RANGES[range];
  const since = (Math.floor(Date.now() / bucketMs) - length + 1) * bucketMs;
  const rows = await readTraffic(engine.ledger.db, { since: new Date(since), bucketMs, flows: access.flows });
  const names = new Set(
    [...engine.flows.keys(), ...rows.map(({ flow }) => flow)].filter((name) => mayUseFlow(access, name)),
  );
  const flows = new Map([...names].map((name) => [name, Array<Counts>(length).fill(NO_TRAFFIC)]));
  // An instance whose clock is ahead can write a minute that has not begun here.
  for (const { flow, index, ...counts } of rows) if (index < length) flows.get(flow)![index] = counts;
  return { range, since, bucketMs, flows: [...flows].map(([name, buckets]) => ({ name, buckets })) };
}
