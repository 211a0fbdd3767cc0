import { Buffer, isUtf8 } from "node:buffer";
import type { Event, Payload } from "../core/event.ts";
import { column, table, time } from "./columns.ts";
import type { Connection } from "./connect.ts";
import { eventLock } from "./lock_keys.ts";
import { routeOf } from "./rows.ts";

export interface Wanted {
  id: string;
  /** Stored if the ledger has no such event. Without it, only the lock is taken. */
  event?: Event;
  payload?: Payload;
}

/** `new`: locked and stored. `locked`: locked, with nothing stored. `held`: another session has the lock. */
export type Claimed = "new" | "locked" | "held";

const WANTED = table("wanted", 5, {
  id: "uuid",
  at: "bigint",
  attempt: "int",
  fingerprint: "int",
  size: "int",
  start: "int",
  route: "text",
  sender_id: "text",
  type: "text",
  tenant: "text",
  state: "text",
  headers: "text",
});

// The statement's snapshot is older than its locks, so ON CONFLICT, which sees the current row, decides.
const CLAIM = `
  with locked as materialized (
    select *, (at << 20) | (nextval('hookjet.event_counter') & 1048575) as seq
    from ${WANTED}
    where pg_try_advisory_lock(${eventLock("id")})
  ), inserted as (
    insert into hookjet.events (
      id, seq, received_at, updated_at, attempt, fingerprint, size_bytes,
      flow, route, sender_id, type, tenant, state, attention
    )
    select id, seq, ${time("at")}, now(), attempt, fingerprint, size,
      split_part(route, ' ', 1), route, sender_id, type, tenant, state,
      case when state not in ('running', 'queued') then state end
    from locked where route is not null
    on conflict (id) do nothing
    returning id, seq
  ), added as materialized (
    select array_agg(id) as ids, array_agg(seq) as seqs from inserted
  ), stored as (
    insert into hookjet.bodies (seq, event_id, headers, body)
    select seq, id, headers::json, substring((select coalesce(convert_to($3, 'UTF8'), $4::bytea)) from start for size)
    from locked, added where headers is not null and seq = any (seqs)
  ), claimed as (
    insert into hookjet.claims (session, number, event_ids)
    select $1::int, $2::bigint, ids from added where ids is not null
  )
  select array_agg(case when seq = any (seqs) then n else -n end::int) as locked from locked, added
`;

/** Tries every lock, and commits the new events with their bodies, in one statement. */
export async function claim(
  sql: Connection,
  key: { session: number; number: number },
  group: readonly Wanted[],
): Promise<Claimed[]> {
  const bodies = Buffer.concat(group.flatMap(({ payload }) => payload?.body ?? []));
  // Not Buffer's own indexOf, which Deno runs as a loop in JavaScript.
  const isText = isUtf8(bodies) && Uint8Array.prototype.indexOf.call(bodies, 0) === -1;
  let end = 1;
  const [result] = await sql.unsafe(CLAIM, [
    key.session,
    key.number,
    sql.typed.utf8((isText ? bodies : null)!),
    isText ? null : bodies,
    column(group, ({ id }) => id),
    column(group, ({ event }) => event?.receivedAt),
    column(group, ({ event }) => event?.attempt),
    column(group, ({ event }) => event?.fingerprint),
    column(group, ({ event }) => event?.sizeBytes),
    column(group, ({ payload }) => payload && (end += payload.body.length) - payload.body.length),
    column(group, ({ event }) => event && routeOf(event)),
    column(group, ({ event }) => event?.senderId),
    column(group, ({ event }) => event?.type),
    column(group, ({ event }) => event?.tenant),
    column(group, ({ event }) => event?.state),
    column(group, ({ payload }) => payload && JSON.stringify(payload.headers)),
  ], { prepare: true });

  const claimed = group.map((): Claimed => "held");
  for (const n of (result!.locked ?? []) as number[]) claimed[Math.abs(n) - 1] = n > 0 ? "new" : "locked";
  return claimed;
}
