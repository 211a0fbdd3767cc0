import { Buffer } from "node:buffer";
import { and, asc, between, count, desc, eq, gt, gte, inArray, lt, or, type SQL, sql } from "drizzle-orm";
import { unionAll } from "drizzle-orm/pg-core";
import { type Event, type EventState, idPrefix } from "../core/event.ts";
import type { Database } from "./ledger.ts";
import { destinationsOf, EVENT_COLUMNS, type EventRow, toEvent } from "./rows.ts";
import { bodies, claims, events } from "./schema.ts";

/** Every part that is given must match. Within a list, any one will do. */
export interface Filter {
  /** hookjet's ids or senders'. */
  id?: readonly string[];
  senderId?: string;
  flow?: readonly string[];
  state?: readonly EventState[];
  type?: string;
  tenant?: string;
  destination?: string;
  /** Unix milliseconds of arrival. `until` itself is left out. */
  since?: number;
  until?: number;
  /** Exact text in the body. No index serves it. */
  text?: string;
}

export interface Listed {
  /** Its place in the order of arrival. */
  seq: bigint;
  event: Event;
  /** Whether the ledger has the payload. */
  kept: boolean;
}

export interface PageOptions {
  order: "oldest" | "newest";
  limit: number;
  /** The last `seq` of the page before. */
  after?: bigint;
}

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** The lowest `seq` of an event that arrived at this time. */
export function seqAt(ms: number): bigint {
  return BigInt(Math.floor(ms)) << 20n;
}

/** Reads events without their locks, so what it returns may be changing. */
export async function listEvents(db: Database, filter: Filter, page: PageOptions): Promise<Listed[]> {
  const { order, limit, after } = page;
  const [direction, beyond] = order === "oldest" ? [asc, gt] : [desc, lt];
  const wanted = and(conditions(filter), after === undefined ? undefined : beyond(events.seq, after));
  const [first, second, ...others] = (await branches(db, filter)).map((branch) =>
    db.select().from(events).where(and(branch, wanted)).orderBy(direction(events.seq)).limit(limit)
  );
  if (!first) return [];
  const found = (second ? unionAll(db.select().from(first.as("first")), second, ...others) : first).getSQL();
  // Read as they come: Drizzle's mapping of each column would take a sixth of a bulk replay's time.
  const rows = await db.execute<EventRow & { seq: string; kept: boolean | null }>(sql`
    select ${sql.raw(EVENT_COLUMNS)}, seq, (select true from ${bodies} b where b.seq = e.seq) as kept
    from (${found}) as e order by ${direction(sql`seq`)} limit ${limit}
  `);
  return rows.map((row) => ({ seq: BigInt(row.seq), event: toEvent(row), kept: row.kept === true }));
}

export async function countEvents(db: Database, filter: Filter): Promise<number> {
  const inAny = or(sql`false`, ...await branches(db, filter));
  const [row] = await db.select({ count: count() }).from(events).where(and(inAny, conditions(filter)));
  return row!.count;
}

/** Each combination of a flow and destinations that the ledger has, found with one index probe apiece. */
export async function distinctRoutes(db: Database): Promise<string[]> {
  const rows = await db.execute<{ route: string }>(sql`
    with recursive routes as (
      select min(route) as route from ${events}
      union all
      select (select min(route) from ${events} where route > routes.route) from routes where route is not null
    )
    select route from routes where route is not null
  `);
  return rows.map(({ route }) => route);
}

/**
 * Splits a filter's flows, destination and states into parts that do not overlap, each of which an index
 * yields in order of `seq`. Nothing is said twice, or the planner would expect too few rows and sort them all.
 */
async function branches(db: Database, filter: Filter): Promise<SQL[]> {
  const { id, senderId, flow, state, type, tenant, destination } = filter;
  const matchingRoutes = async (): Promise<string[]> =>
    (await distinctRoutes(db))
      .filter((route) => !flow || flow.includes(route.split(" ")[0]!))
      .filter((route) => destination === undefined || destinationsOf(route).includes(destination));
  const routes = flow || destination !== undefined ? await matchingRoutes() : undefined;
  const onRoutes = routes ? inArray(events.route, routes) : sql`true`;
  const inStates = state && inArray(events.state, [...state]);

  const byKey = id !== undefined || senderId !== undefined;
  if (!byKey && state && !state.includes("delivered")) {
    // Spelled so that no index on `attention` tempts the planner away from the few claimed ids.
    const inRun = sql`(${events.id} = any (array(select unnest(event_ids) from ${claims}))
      and coalesce(${events.attention}, '') <> ${events.state} and ${inStates})`;
    const settled = sql`(${events.state} <> ${events.attention}) is not true`;
    return [...[...new Set(state)].map((one) => and(eq(events.attention, one), settled)), inRun]
      .map((branch) => and(branch, onRoutes)!);
  }
  if (byKey || type !== undefined || tenant !== undefined) return [and(onRoutes, inStates)!];
  return (routes ?? await matchingRoutes()).map((route) => and(eq(events.route, route), inStates)!);
}

function conditions(filter: Filter): SQL | undefined {
  const given = <Value>(
    value: Value | undefined,
    condition: (value: Value) => SQL | undefined,
  ): SQL | undefined => value === undefined ? undefined : condition(value);
  return and(
    given(filter.id, (ids) => or(sql`false`, ...ids.map(hasId))),
    given(filter.senderId, hasSenderId),
    given(filter.type, (type) => eq(events.type, type)),
    given(filter.tenant, (tenant) => eq(events.tenant, tenant)),
    given(filter.since, (ms) => gte(events.seq, seqAt(ms))),
    given(filter.until, (ms) => lt(events.seq, seqAt(ms))),
    given(
      filter.text,
      (text) =>
        sql`(select position(decode(${Buffer.from(text).toString("hex")}, 'hex') in b.body) > 0
        from ${bodies} b where b.seq = ${events}.seq)`,
    ),
  );
}

function hasId(id: string): SQL | undefined {
  return UUID.test(id) ? or(eq(events.id, id), hasSenderId(id)) : hasSenderId(id);
}

function hasSenderId(senderId: string): SQL | undefined {
  const prefix = idPrefix(senderId);
  return and(
    between(events.id, prefix.padEnd(32, "0"), prefix.padEnd(32, "f")),
    eq(events.senderId, senderId),
  );
}
