import { hash } from "node:crypto";
import type { Outcome } from "./outcomes.ts";

export const EVENT_STATES = [
  "running",
  "queued",
  "retrying",
  "delivered",
  "failed",
  "unknown",
  "filtered",
  "rejected",
  "resolved",
  "dismissed",
  "erased",
] as const;
export type EventState = typeof EVENT_STATES[number];

/** The event state that each delivery state stands for. An event takes the first that it has. */
const DELIVERY_STATES = {
  /** Written before a try whose loss must be noticed, so it outlasts a run only if the process died. */
  running: "running",
  retrying: "retrying",
  pending: "queued",
  unknown: "unknown",
  failed: "failed",
  dismissed: "dismissed",
  resolved: "resolved",
  dead_lettered: "resolved",
  delivered: "delivered",
} as const satisfies Record<string, EventState>;
export type DeliveryState = keyof typeof DELIVERY_STATES;
const BY_URGENCY = Object.keys(DELIVERY_STATES) as DeliveryState[];

/** A destination's confirmation. Times here and below are Unix milliseconds. */
export interface Receipt {
  at: number;
  stream?: string;
  seq?: number;
  /** Of an HTTP destination. */
  status?: number;
  /** What an upstream answered, with the body in base64, where a flow passes that on. */
  reply?: { contentType?: string; body: string };
}

/** One destination's share of an event. */
export interface Delivery {
  name: string;
  state: DeliveryState;
  round: number;
  /** In this round. */
  tries: number;
  /** When this round first failed, from which `retry.for` counts. */
  failingSince?: number;
  nextTryAt?: number;
  /** From this time on, a try may have arrived without leaving a receipt. */
  unsureSince?: number;
  /** The latest few. */
  errors?: { at: number; message: string }[];
  /** For a dead-lettered delivery, the dead letter's. */
  receipt?: Receipt;
  /** The receipts of earlier rounds, the latest few. */
  earlier?: (Receipt & { round: number; messageId: string })[];
  /** How often a lost message was restored under a new id, because the broker remembered the old one. */
  repairs?: number;
}

/** One request from the sender, and our reply to it. */
export interface SenderAttempt {
  at: number;
  number?: number;
  manual?: true;
  /** Missing if the process died before it answered. */
  outcome?: Outcome;
  status?: number;
}

/** All that changes about an event as it is delivered. */
export interface Story {
  round: number;
  /** The sender was given a 2xx in this round. */
  acknowledged: boolean;
  deliveries: Delivery[];
  /** The first and the latest few. */
  attempts: SenderAttempt[];
  /** Why the event is, or was, `rejected`. `key_conflict`: another body had arrived under its key. */
  rejection?: { cause: Outcome | "key_conflict"; message: string; child?: true };
}

export interface Event {
  id: string;
  flow: string;
  senderId: string;
  type?: string;
  tenant?: string;
  receivedAt: number;
  state: EventState;
  /** The highest attempt number seen. */
  attempt?: number;
  fingerprint?: number;
  sizeBytes: number;
  story: Story;
}

/** What is kept of a request until retention or erasure removes it. */
export interface Payload {
  /** Lower-case names. Never a credential. */
  headers: Record<string, string>;
  body: Uint8Array<ArrayBuffer>;
}

/**
 * The first eight hex digits of the id of every event with this sender's id (32-bit FNV-1a), so that the
 * primary key also serves a search by it.
 */
export function idPrefix(senderId: string): string {
  let sum = 0x811c9dc5;
  for (let i = 0; i < senderId.length; i++) sum = Math.imul(sum ^ senderId.charCodeAt(i), 0x01000193);
  return (sum >>> 0).toString(16).padStart(8, "0");
}

/** hookjet's id for an event, shaped as a UUID. It is stored and published, so this must never change. */
export function eventId(flow: string, key: string, senderId: string): string {
  const hex = hash("sha256", `${flow}\n${key}`, "hex");
  return `${idPrefix(senderId)}-${hex.slice(0, 4)}-${hex.slice(4, 8)}-${hex.slice(8, 12)}-${
    hex.slice(12, 24)
  }`;
}

/** The id under which a destination can recognise a repeat. It has no dot, as Standard Webhooks asks. */
export function messageId(eventId: string, delivery: Delivery, deadLetter = false): string {
  const { name, round, repairs } = delivery;
  return `${eventId}:${name}:${round}${deadLetter ? ":dead" : ""}${repairs ? `:repair${repairs}` : ""}`;
}

export function newStory(destinations: readonly string[]): Story {
  return {
    round: 1,
    acknowledged: false,
    deliveries: destinations.map((name) => newDelivery(name, 1)),
    attempts: [],
  };
}

export function newDelivery(name: string, round: number): Delivery {
  return { name, state: "pending", round, tries: 0 };
}

/** Whether hookjet will try this delivery of its own accord. */
export function isOpen({ state }: Delivery): boolean {
  return state === "pending" || state === "retrying" || state === "running";
}

/** Whether it is open, or waits for a person. */
export function isUnfinished(delivery: Delivery): boolean {
  return isOpen(delivery) || delivery.state === "failed" || delivery.state === "unknown";
}

/** An event's state follows from its deliveries. One with none, or an erased one, keeps the state it was given. */
export function stateOf({ state, story }: Event): EventState {
  if (state === "erased") return state;
  const urgent = BY_URGENCY.find((state) => story.deliveries.some((delivery) => delivery.state === state));
  return urgent ? DELIVERY_STATES[urgent] : state;
}

const KEPT_ATTEMPTS = 50;
const KEPT_ROUNDS = 20;

export function recordAttempt({ attempts }: Story, attempt: SenderAttempt): void {
  if (attempts.push(attempt) > KEPT_ATTEMPTS) attempts.splice(1, 1);
}

/** Opens `deliveries` again under new message ids, for a repeat that a person asked for. */
export function startRound({ id, story }: Event, deliveries: readonly Delivery[]): Delivery[] {
  story.round++;
  return deliveries.map((old) => {
    const fresh = newDelivery(old.name, story.round);
    fresh.earlier = old.earlier;
    if (old.receipt) {
      const sentAs = messageId(id, old, old.state === "dead_lettered");
      fresh.earlier = [...old.earlier ?? [], {
        ...old.receipt,
        reply: undefined,
        round: old.round,
        messageId: sentAs,
      }]
        .slice(-KEPT_ROUNDS);
    }
    return story.deliveries[story.deliveries.indexOf(old)] = fresh;
  });
}
