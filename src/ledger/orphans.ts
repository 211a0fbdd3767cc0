import { and, eq, sql } from "drizzle-orm";
import type { Database } from "./ledger.ts";
import { SESSION_LOCKS } from "./lock_keys.ts";
import { claims } from "./schema.ts";
import { IDLE_TIMEOUT_MS, SESSION_NAME } from "./session.ts";

export type DeadClaim = typeof claims.$inferSelect;

/** Claims whose session has ended. Their events may never have settled. */
export function deadClaims(db: Database, limit: number): Promise<DeadClaim[]> {
  return db.select().from(claims)
    .where(sql`pg_try_advisory_xact_lock_shared(${SESSION_LOCKS}::int, ${claims.session})`).limit(limit);
}

export async function forgetClaim(db: Database, { session, number }: DeadClaim): Promise<void> {
  await db.delete(claims).where(and(eq(claims.session, session), eq(claims.number, number)));
}

/**
 * Ends the lock sessions of a process that froze in the middle of a statement. Postgres does not count
 * those as idle, so `idle_session_timeout` would never free their locks.
 */
export async function endFrozenSessions(db: Database): Promise<void> {
  await db.execute(sql`
    select pg_terminate_backend(pid) from pg_stat_activity
    where application_name = ${SESSION_NAME} and datname = current_database() and usename = current_user
      and wait_event_type = 'Client' and state_change < now() - ${IDLE_TIMEOUT_MS + 2000} * interval '1 ms'
  `);
}
