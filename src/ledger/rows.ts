import { type Event, type EventState, newStory, type Story } from "../core/event.ts";
import type { events } from "./schema.ts";

/** SQL for the columns of an EventRow, from `events` under the name `e`. */
export const EVENT_COLUMNS = `
  e.id, e.flow, e.route, e.sender_id as "senderId", e.type, e.tenant, e.state, e.attempt, e.fingerprint, e.story,
  e.size_bytes as "sizeBytes", (e.seq >> 20)::float8 as "receivedAt"
`;

export type EventRow =
  & Omit<typeof events.$inferSelect, "seq" | "receivedAt" | "updatedAt" | "attention">
  & { receivedAt: number };

export function routeOf({ flow, story }: Event): string {
  let route = flow;
  for (const { name } of story.deliveries) route += ` ${name}`;
  return route;
}

export function destinationsOf(route: string): string[] {
  return route.split(" ").slice(1);
}

export function attentionOf(state: EventState): EventState | null {
  return state === "delivered" ? null : state;
}

export function toEvent(row: EventRow): Event {
  const { receivedAt } = row;
  const attempt = row.attempt ?? undefined;
  return {
    id: row.id,
    flow: row.flow,
    senderId: row.senderId,
    type: row.type ?? undefined,
    tenant: row.tenant ?? undefined,
    receivedAt,
    state: row.state,
    attempt,
    fingerprint: row.fingerprint ?? undefined,
    sizeBytes: row.sizeBytes,
    story: row.story ?? unsettledStory(row.route, receivedAt, attempt),
  };
}

/** A claim stores no story, since it would be the same each time: one attempt, and no outcome yet. */
function unsettledStory(route: string, at: number, number: number | undefined): Story {
  const story = newStory(destinationsOf(route));
  story.attempts.push({ at, number });
  for (const delivery of story.deliveries) delivery.unsureSince = at;
  return story;
}
