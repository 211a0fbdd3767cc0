import { and, asc, eq, gt, inArray, lt, ne, notExists, or, type SQL, sql } from "drizzle-orm";
import type { EventState } from "../core/event.ts";
import type { Database } from "./ledger.ts";
import { eventLock, Job, JOB_LOCKS } from "./lock_keys.ts";
import { actions, bodies, events, operations } from "./schema.ts";
import { seqAt } from "./search.ts";

/** Each event in a step takes a place in Postgres's lock table. */
const STEP = 500;
const FINISHED: EventState[] = ["delivered", "filtered", "resolved", "dismissed", "erased"];

type Transaction = Parameters<Parameters<Database["transaction"]>[0]>[0];

/** Where the next step starts, and whether it has work. `busy`: another instance is pruning. */
export type Step = { after: bigint; more: boolean } | "busy";

/** Deletes some of the bodies of events that finished before `before`. */
export function pruneBodies(db: Database, after: bigint, before: Date): Promise<Step> {
  return step(db, after, async (tx) => {
    const page = await tx.select({ seq: bodies.seq, id: bodies.eventId }).from(bodies)
      .where(and(gt(bodies.seq, after), lt(bodies.seq, seqAt(before.getTime()))))
      .orderBy(asc(bodies.seq)).limit(STEP);
    const finished = tx.select({ seq: events.seq }).from(events)
      .where(and(await lockedAmong(tx, page), finishedBefore(before)));
    await tx.delete(bodies).where(sql`${bodies.seq} = any (array${finished})`);
    return page;
  });
}

/** Deletes some of one route's events that finished before `before`. Erased ones stay until `markersBefore`. */
export function pruneEvents(
  db: Database,
  route: string,
  after: bigint,
  before: Date,
  markersBefore: Date,
): Promise<Step> {
  return step(db, after, async (tx) => {
    const page = await tx.select({ seq: events.seq, id: events.id }).from(events)
      .where(and(eq(events.route, route), gt(events.seq, after), lt(events.seq, seqAt(before.getTime()))))
      .orderBy(asc(events.seq)).limit(STEP);
    const deleted = await tx.delete(events).where(and(
      await lockedAmong(tx, page),
      finishedBefore(before),
      or(ne(events.state, "erased"), lt(events.updatedAt, markersBefore)),
    )).returning({ seq: events.seq });
    await tx.delete(bodies).where(
      sql`${bodies.seq} = any (${`{${deleted.map(({ seq }) => seq)}}`}::bigint[])`,
    );
    return page;
  });
}

/** Deletes some of the actions from before `before` whose events are gone. */
export function pruneActions(db: Database, after: bigint, before: Date): Promise<Step> {
  return step(db, after, async (tx) => {
    const rows = await tx.select({ id: actions.id, at: actions.at }).from(actions)
      .where(gt(actions.id, Number(after))).orderBy(asc(actions.id)).limit(STEP);
    const young = rows.findIndex(({ at }) => at >= before);
    const ids = rows.slice(0, young < 0 ? undefined : young).map(({ id }) => id);
    const event = tx.select({ id: events.id }).from(events).where(eq(events.id, actions.eventId));
    await tx.delete(actions).where(and(inArray(actions.id, ids), notExists(event)));
    return ids.map((id) => ({ seq: BigInt(id) }));
  });
}

export async function pruneOperations(db: Database, before: Date): Promise<void> {
  await db.delete(operations).where(lt(operations.leaseEnd, before));
}

function step(
  db: Database,
  after: bigint,
  work: (tx: Transaction) => Promise<{ seq: bigint }[]>,
): Promise<Step> {
  return db.transaction(async (tx) => {
    // A step that a crash undoes is simply taken again, so it need not wait for the disk.
    const [job] = await tx.execute<{ ours: boolean }>(sql`
      select pg_try_advisory_xact_lock(${JOB_LOCKS}::int, ${Job.retention}::int) as ours,
        set_config('synchronous_commit', 'off', true), set_config('idle_in_transaction_session_timeout', '5s', true)
    `);
    if (!job!.ours) return "busy";
    const page = await work(tx);
    return { after: page.at(-1)?.seq ?? after, more: page.length === STEP };
  }, { isolationLevel: "read committed" });
}

/**
 * Locks those of the events that nobody holds, and gives the condition for them. It is a statement of its
 * own, so that the next one's snapshot has all that the last holder wrote.
 */
async function lockedAmong(tx: Transaction, page: readonly { id: string }[]): Promise<SQL> {
  const [locked] = await tx.execute<{ ids: string }>(sql`
    select coalesce(array_agg(id), '{}')::text as ids from unnest(${`{${
    page.map(({ id }) => id)
  }}`}::uuid[]) as id
    where pg_try_advisory_xact_lock(${sql.raw(eventLock("id"))})
  `);
  return sql`${events.id} = any (${locked!.ids}::uuid[])`;
}

function finishedBefore(before: Date): SQL | undefined {
  return and(inArray(events.state, FINISHED), lt(events.updatedAt, before));
}
