import { type Event, isOpen, stateOf } from "../core/event.ts";
import { column, list, table, time } from "./columns.ts";
import type { Connection } from "./connect.ts";
import { eventLock } from "./lock_keys.ts";
import { attentionOf, routeOf } from "./rows.ts";

export interface Change {
  event: Event;
  /** Wait for the disk. Not needed where losing the write only repeats what a destination deduplicates. */
  durable: boolean;
  /**
   * The last write of a run adds its `open` deliveries to the backlog, and with `all` removes the closed ones too.
   * An earlier write leaves the backlog and the indexes alone, since a claim lists the event meanwhile.
   */
  backlog: "none" | "open" | "all";
}

export interface ClaimChanges {
  session: number;
  /** The claims whose events have all settled. */
  finished: readonly number[];
  /** A new claim, for stored events whose runs begin with this write. */
  begun: { number: number; ids: readonly string[] };
}

const UNCHANGED = "=";

const CHANGED = table("changed", 6, {
  id: "uuid",
  attempt: "int",
  route: "text",
  state: "text",
  attention: "text",
  story: "text",
});
const DUE = table("due", 12, {
  event_id: "uuid",
  destination: "text",
  flow: "text",
  due_at: "bigint",
  received_at: "bigint",
  size_bytes: "int",
});

const WRITE_EVENTS = `
  with updated as (
    update hookjet.events e
    set attempt = changed.attempt, route = changed.route, state = changed.state,
      attention = case when changed.attention = '${UNCHANGED}' then e.attention else changed.attention end,
      story = changed.story::json, updated_at = now()
    from ${CHANGED} where e.id = changed.id
  ), finished as (
    delete from hookjet.claims where session = $1::int and number = any (${list(2, "bigint")})
  ), begun as (
    insert into hookjet.claims (session, number, event_ids)
    select $1::int, $4::bigint, ${list(5, "uuid")} where $5::text <> ''
  )`;
const WRITE_BACKLOG = `
  , due as (select * from ${DUE}), closed as (
    delete from hookjet.backlog b using due
    where due.due_at is null and b.event_id = due.event_id and b.destination = due.destination
  ), opened as (
    insert into hookjet.backlog as b (event_id, destination, flow, due_at, received_at, size_bytes)
    select event_id, destination, flow, ${time("due_at")}, ${time("received_at")}, size_bytes
    from due where due_at is not null
    on conflict (event_id, destination) do update set due_at = excluded.due_at where b.due_at <> excluded.due_at
  )`;
const COMMIT = `select case when not $3::bool then set_config('synchronous_commit', 'off', true) end`;
const SETTLE = `${WRITE_EVENTS} ${COMMIT}`;
const SETTLE_WITH_BACKLOG = `${WRITE_EVENTS} ${WRITE_BACKLOG} ${COMMIT}`;

const UNLOCK = `select count(pg_advisory_unlock(${eventLock("id")})) from unnest(${list(1, "uuid")}) as id`;

/** Writes the events and their backlog and claims. */
export function settle(
  sql: Connection,
  changes: readonly Change[],
  { session, finished, begun }: ClaimChanges,
): Promise<unknown> {
  const due = [];
  for (const { event, backlog } of changes) {
    event.state = stateOf(event);
    if (backlog === "none") continue;
    for (const delivery of event.story.deliveries) {
      const dueAt = isOpen(delivery) ? delivery.nextTryAt ?? event.receivedAt : undefined;
      if (dueAt !== undefined || backlog === "all") due.push({ event, destination: delivery.name, dueAt });
    }
  }

  const parameters = [
    session,
    column(finished, (number) => number),
    changes.some(({ durable }) => durable),
    begun.number,
    column(begun.ids, (id) => id),
    column(changes, ({ event }) => event.id),
    column(changes, ({ event }) => event.attempt),
    column(changes, ({ event }) => routeOf(event)),
    column(changes, ({ event }) => event.state),
    column(changes, ({ event, backlog }) => backlog === "none" ? UNCHANGED : attentionOf(event.state)),
    column(changes, ({ event }) => JSON.stringify(event.story)),
  ];
  if (due.length === 0) return sql.unsafe(SETTLE, parameters, { prepare: true }).execute();
  return sql.unsafe(SETTLE_WITH_BACKLOG, [
    ...parameters,
    column(due, ({ event }) => event.id),
    column(due, ({ destination }) => destination),
    column(due, ({ event }) => event.flow),
    column(due, ({ dueAt }) => dueAt),
    column(due, ({ event }) => event.receivedAt),
    column(due, ({ event }) => event.sizeBytes),
  ], { prepare: true }).execute();
}

/** A statement of its own, after `settle`: an unlock inside that one would take effect before its commit. */
export function unlock(sql: Connection, ids: readonly string[]): Promise<unknown> {
  return sql.unsafe(UNLOCK, [column(ids, (id) => id)], { prepare: true }).execute();
}
