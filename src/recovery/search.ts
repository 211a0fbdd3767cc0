import type { Flows } from "../config/flows.ts";
import type { Action } from "../core/action.ts";
import { type Delivery, type Event, messageId, type Payload, type Story } from "../core/event.ts";
import { printable } from "../core/text.ts";
import { actionsOn } from "../ledger/actions.ts";
import { readPayloads } from "../ledger/copies.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { countEvents, type Filter, type Listed, listEvents } from "../ledger/search.ts";
import { recordAction } from "./audit.ts";
import { type Operator, RecoveryError, visibleTo } from "./operator.ts";

const MAX_NAMESAKES = 20;
const MAX_ACTIONS = 200;

/** An Engine is one. Without `flows`, nothing is marked as gone. */
export interface Reader {
  ledger: Ledger;
  flows?: Flows;
}

export interface DeliveryView extends Delivery {
  messageId: string;
  /** The destination is no longer in the flow, so nothing will try it. */
  gone?: true;
}

/** An event as operators see it. It holds nothing of the payload or of an upstream's reply. */
export interface EventView extends Omit<Event, "story" | "fingerprint"> {
  round: number;
  bodyKept: boolean;
  flowGone?: true;
  rejection?: Story["rejection"];
  deliveries: DeliveryView[];
}

export interface EventStory extends EventView, Pick<Story, "acknowledged" | "attempts"> {
  actions: Action[];
}

export interface SearchPage {
  /** Newest first. */
  events: EventView[];
  /** The cursor of the next page, if there is one. */
  next?: string;
}

export async function search(
  reader: Reader,
  operator: Operator,
  filter: Filter,
  { limit, cursor }: { limit: number; cursor?: string },
): Promise<SearchPage> {
  const after = cursor === undefined ? undefined : BigInt(cursor);
  const rows = await listEvents(reader.ledger.db, visibleTo(operator, filter), {
    order: "newest",
    limit: limit + 1,
    after,
  });
  return {
    events: rows.slice(0, limit).map((row) => viewOf(row, reader.flows)),
    next: rows.length > limit ? String(rows[limit - 1]!.seq) : undefined,
  };
}

export function countMatches({ ledger }: Reader, operator: Operator, filter: Filter): Promise<number> {
  return countEvents(ledger.db, visibleTo(operator, filter));
}

/** The events with this id, hookjet's or a sender's, oldest first. Throws `not_found` if there is none. */
export async function stories(reader: Reader, operator: Operator, id: string): Promise<EventStory[]> {
  const rows = await findAll(reader.ledger, operator, id);
  return await Promise.all(rows.map((row) => storyOf(reader, row)));
}

/** Like `stories`, but throws `ambiguous` if a sender's id belongs to several events. */
export async function story(reader: Reader, operator: Operator, id: string): Promise<EventStory> {
  return await storyOf(reader, await findOne(reader.ledger, operator, id));
}

/** The stored headers and exact bytes. The read is in the action log before they are returned. */
export async function readPayload({ ledger }: Reader, operator: Operator, id: string): Promise<Payload> {
  const { seq, event } = await findOne(ledger, operator, id);
  const [payload] = event.state === "erased" ? [] : await readPayloads(ledger.db, [seq]);
  if (!payload) {
    const cause = event.state === "erased" ? "was erased" : "was pruned, or its flow does not keep bodies";
    throw new RecoveryError("pruned", `The body of ${event.id} ${cause}.`);
  }
  await recordAction(ledger, operator, {
    kind: "read_payload",
    eventId: event.id,
    flow: event.flow,
    destinations: [],
  });
  return payload;
}

export async function findOne(ledger: Ledger, operator: Operator, id: string): Promise<Listed> {
  const rows = await findAll(ledger, operator, id);
  const exact = rows.length === 1 ? rows[0] : rows.find(({ event }) => event.id === id);
  if (exact) return exact;
  const choices = rows.map(({ event }) => `\n  ${event.id}  ${event.flow}  ${event.state}`).join("");
  throw new RecoveryError("ambiguous", `Several events have the id ${printable(id)}. Name one of:${choices}`);
}

async function findAll(ledger: Ledger, operator: Operator, given: string): Promise<Listed[]> {
  const id = printable(given);
  const rows = await listEvents(ledger.db, visibleTo(operator, { id: [id] }), {
    order: "oldest",
    limit: MAX_NAMESAKES,
  });
  if (rows.length > 0) return rows;
  throw new RecoveryError(
    "not_found",
    `No event has the id ${id}. It never passed verification, or it is older than HOOKJET_KEEP_KEYS.`,
  );
}

async function storyOf({ ledger, flows }: Reader, row: Listed): Promise<EventStory> {
  const { acknowledged, attempts } = row.event.story;
  const actions = await actionsOn(ledger.db, row.event.id, MAX_ACTIONS);
  return { ...viewOf(row, flows), acknowledged, attempts, actions };
}

function viewOf({ event, kept }: Listed, flows: Flows | undefined): EventView {
  const { story, fingerprint: _, ...facts } = event;
  const flow = flows?.get(event.flow);
  return {
    ...facts,
    round: story.round,
    bodyKept: kept,
    flowGone: flows && !flow ? true : undefined,
    rejection: story.rejection,
    deliveries: story.deliveries.map((delivery) => ({
      ...delivery,
      errors: delivery.errors ?? [],
      receipt: delivery.receipt && { ...delivery.receipt, reply: undefined },
      messageId: messageId(event.id, delivery, delivery.state === "dead_lettered"),
      gone: flows && !flow?.targets.has(delivery.name) ? true : undefined,
    })),
  };
}
