import { and, gte, inArray, lt, type SQL, sql, sum } from "drizzle-orm";
import type { Database } from "./ledger.ts";
import { traffic } from "./schema.ts";

export type TrafficRow = typeof traffic.$inferInsert;
/** Requests by what became of them, and tries that a destination did not confirm. */
export type Counts = Omit<TrafficRow, "minute" | "flow">;

export interface Bucket extends Counts {
  flow: string;
  /** From 0, at the start of the range. */
  index: number;
}

/** Adds to each minute's counts. Rows are taken in order, so that instances cannot deadlock. */
export async function addTraffic(db: Database, rows: readonly TrafficRow[]): Promise<void> {
  const inOrder = rows.toSorted((a, b) => +a.minute - +b.minute || (a.flow < b.flow ? -1 : 1));
  const plus = (name: keyof Counts): SQL =>
    sql`${traffic[name]} + excluded.${sql.identifier(traffic[name].name)}`;
  await db.insert(traffic).values(inOrder).onConflictDoUpdate({
    target: [traffic.minute, traffic.flow],
    set: {
      accepted: plus("accepted"),
      refused: plus("refused"),
      failed: plus("failed"),
      failedTries: plus("failedTries"),
    },
  });
}

/** The buckets that have any traffic, of `flows` or of all. */
export function readTraffic(
  db: Database,
  { since, bucketMs, flows }: { since: Date; bucketMs: number; flows: string[] | null },
): Promise<Bucket[]> {
  const total = (name: keyof Counts): SQL<number> => sum(traffic[name]).mapWith(Number);
  return db.select({
    flow: traffic.flow,
    index: sql<number>`floor(
      date_part('epoch', ${traffic.minute} - ${since.toISOString()}::timestamptz) * 1000 / ${bucketMs}::float8
    )::int`,
    accepted: total("accepted"),
    refused: total("refused"),
    failed: total("failed"),
    failedTries: total("failedTries"),
  }).from(traffic).where(and(gte(traffic.minute, since), flows ? inArray(traffic.flow, flows) : undefined))
    .groupBy(sql`1, 2`);
}

export async function pruneTraffic(db: Database, before: Date): Promise<void> {
  await db.delete(traffic).where(lt(traffic.minute, before));
}
