import type { Receipt } from "../core/event.ts";
import type { Message } from "./message.ts";

export type SendResult =
  | { kind: "confirmed"; receipt: Receipt }
  /** It did not arrive. `permanent`: no later try can do better until a person changes something. */
  | { kind: "refused"; error: string; permanent?: boolean; retryAfterMs?: number }
  /** It may have arrived. */
  | { kind: "unknown"; error: string; timedOut?: boolean }
  /** It was not tried, so it does not count as a try. */
  | { kind: "deferred"; error: string };

/** A place to deliver to. An `error` goes to senders too, so it holds no secret and no address. */
export interface Destination {
  /** Whether it drops a repeat by itself, so that losing a receipt does no harm. */
  readonly deduplicates: boolean;
  /** How many tries it takes at once. */
  readonly concurrency: number;
  /** Why secrets are missing or unusable. With none left, every try is refused. */
  readonly secretProblems: readonly string[];
  /** False while it is known to be down or full. */
  hasRoom(): boolean;
  /** Connects, and creates what the flow asked for, ahead of the first message. Never rejects. */
  prepare(): Promise<void>;
  /** Answers by `deadline`, on the clock of `performance.now()`, or by its own timeout. Never rejects. */
  send(message: Message, deadline: number): Promise<SendResult>;
}

export interface Backoff {
  /** How long a delivery may fail before its retries are spent. */
  forMs: number;
  firstDelayMs: number;
  maxDelayMs: number;
}

/** How long a broker has to acknowledge. */
export const PUBLISH_TIMEOUT_MS = 5000;

/** A broker is ours to mend, so hookjet waits for it for ever and notices its return soon. */
export const BROKER_BACKOFF: Backoff = { forMs: Infinity, firstDelayMs: 500, maxDelayMs: 4000 };

export const LOCK_LOST: SendResult = { kind: "deferred", error: "this instance lost the event's lock" };
