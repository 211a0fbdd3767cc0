import { count, inArray, min } from "drizzle-orm";
import type { EventState } from "../core/event.ts";
import type { Lane } from "./backlog.ts";
import type { Database } from "./ledger.ts";
import { backlog, events } from "./schema.ts";

/** The states that an event leaves only when a person acts, or its sender tries again. */
export const WAITING_STATES = ["failed", "unknown", "rejected"] as const satisfies readonly EventState[];

export interface LaneSize extends Lane {
  deliveries: number;
  /** When the oldest of its events was received. */
  oldest: Date;
}

export interface Waiting {
  flow: string;
  state: EventState;
  events: number;
}

export async function laneSizes(db: Database): Promise<LaneSize[]> {
  const { flow, destination } = backlog;
  const rows = await db.select({ flow, destination, deliveries: count(), oldest: min(backlog.receivedAt) })
    .from(backlog).groupBy(flow, destination).orderBy(flow, destination);
  return rows as LaneSize[];
}

/** Reads only the rows of the partial index, so its cost follows the trouble and not the ledger's size. */
export async function waitingEvents(db: Database): Promise<Waiting[]> {
  const rows = await db.select({ flow: events.flow, state: events.attention, events: count() }).from(events)
    .where(inArray(events.attention, [...WAITING_STATES])).groupBy(events.flow, events.attention);
  return rows as Waiting[];
}
