import { and, asc, eq, lte, sql } from "drizzle-orm";
import type { Database } from "./ledger.ts";
import { backlog } from "./schema.ts";

/** One destination of one flow. Each is retried on its own. */
export interface Lane {
  flow: string;
  destination: string;
}

export interface Due {
  id: string;
  dueAt: Date;
  sizeBytes: number;
}

/** The lanes that have work due, found with one index probe for each lane that has any work. */
export async function dueLanes(db: Database, now: Date): Promise<Lane[]> {
  const rows = await db.execute<Pick<Lane, keyof Lane>>(sql`
    with recursive lanes as (
      (select flow, destination, due_at from ${backlog} order by 1, 2, 3 limit 1)
      union all
      select next.* from lanes, lateral (
        select flow, destination, due_at from ${backlog}
        where (flow, destination) > (lanes.flow, lanes.destination) order by 1, 2, 3 limit 1
      ) as next
    )
    select flow, destination from lanes where due_at <= ${now.toISOString()}
  `);
  return [...rows];
}

/** A page of a lane's work that is due, the longest overdue first. */
export function dueWork(
  db: Database,
  lane: Lane,
  page: { now: Date; limit: number; after?: Due },
): Promise<Due[]> {
  const { now, limit, after } = page;
  return db.select({ id: backlog.eventId, dueAt: backlog.dueAt, sizeBytes: backlog.sizeBytes }).from(backlog)
    .where(and(
      eq(backlog.flow, lane.flow),
      eq(backlog.destination, lane.destination),
      lte(backlog.dueAt, now),
      after && sql`(${backlog.dueAt}, ${backlog.eventId}) > (${after.dueAt.toISOString()}, ${after.id})`,
    ))
    .orderBy(asc(backlog.dueAt), asc(backlog.eventId)).limit(limit);
}
