import type { Flow, Target } from "../config/flow.ts";
import { type Delivery, messageId } from "../core/event.ts";
import { logRepeating } from "../core/log.ts";
import { metrics } from "../core/metrics.ts";
import { printable } from "../core/text.ts";
import { type Backoff, type Destination, LOCK_LOST, type SendResult } from "../destinations/destination.ts";
import { ascii, DEFAULT_TYPE, eventHeaders, type Message } from "../destinations/message.ts";
import type { Hold } from "../ledger/hold.ts";

const KEPT_ERRORS = 10;
const MAX_ERROR_LENGTH = 400;
const DEFERRED_DELAY_MS = 200;
/** With a fallback waiting, the destination gets this share of the time that is left. */
const SHARE_BEFORE_FALLBACK = 0.6;

/** One delivery's part in a run. */
export interface Job {
  delivery: Delivery;
  target: Target;
  /** What `delivery.unsureSince` was before this run. */
  unsureSince: number | undefined;
  /** Undefined until it is tried. */
  result?: SendResult;
}

export type Failure = Exclude<SendResult, { kind: "confirmed" }>;

/** Tries one destination once, and leaves the delivery in the state that follows. */
export async function tryJob(
  hold: Hold,
  flow: Flow,
  job: Job,
  deadline: number,
  fallback?: Destination,
): Promise<void> {
  const { delivery, target } = job;
  const now = performance.now();
  let result: SendResult;
  if (now >= deadline) {
    result = { kind: "deferred", error: "the request's time ran out before its turn" };
  } else if (target.holdUnknown && !await markRunning(hold, delivery)) {
    result = LOCK_LOST;
  } else {
    const ownDeadline = fallback ? now + (deadline - now) * SHARE_BEFORE_FALLBACK : deadline;
    result = await target.destination.send(messageFor(hold, flow, job), ownDeadline);
  }
  job.result = result;
  if (result.kind !== "deferred") {
    delivery.tries++;
    metrics[result.kind].add(flow.name, target.name);
    hold.durable ||= !target.destination.deduplicates;
  }
  if (result.kind === "confirmed") return close(delivery, "delivered", result.receipt);

  const spent = recordFailure(flow, job, result);
  if (delivery.state === "unknown") return;
  const deadLetter = fallback ?? (spent ? target.deadLetter : undefined);
  if (!deadLetter) return;
  const last = performance.now() < deadline
    ? await sendDeadLetter(hold, flow, job, result, deadLetter, deadline)
    : "deferred";
  // A dead letter that lacked room or time, or gave way to the fallback, has its turn in the retry loop.
  const missedTurn = last === "deferred" || performance.now() >= deadline || deadLetter !== target.deadLetter;
  if (last !== "confirmed" && spent && target.deadLetter && missedTurn) {
    delivery.state = "retrying";
    delivery.nextTryAt = Date.now() + DEFERRED_DELAY_MS;
  }
}

/** If the process dies from here on, the next holder knows that the try may have arrived. */
function markRunning(hold: Hold, delivery: Delivery): Promise<boolean> {
  delivery.state = "running";
  return hold.save();
}

function messageFor(hold: Hold, flow: Flow, { delivery, unsureSince }: Job, deadLetter = false): Message {
  const { event } = hold;
  const payload = hold.payload!;
  return {
    id: messageId(event.id, delivery, deadLetter),
    type: event.type ?? DEFAULT_TYPE,
    headers: eventHeaders(event, delivery.round, payload, flow.forwardedHeaders),
    body: payload.body,
    unsureSince,
    isHeld: () => hold.isHeld(),
  };
}

export function close(delivery: Delivery, state: Delivery["state"], receipt?: Delivery["receipt"]): void {
  delivery.state = state;
  delivery.receipt = receipt;
  delivery.nextTryAt = undefined;
  if (receipt) delivery.unsureSince = undefined;
}

export function noteError(delivery: Delivery, error: string): void {
  const message = printable(error).slice(0, MAX_ERROR_LENGTH).toWellFormed();
  delivery.errors = [...delivery.errors ?? [], { at: Date.now(), message }].slice(-KEPT_ERRORS);
}

/** Schedules the next try, or holds or fails the delivery. True if its retries are spent. */
function recordFailure(flow: Flow, job: Job, failure: Failure): boolean {
  const { delivery, target } = job;
  const now = Date.now();
  if (failure.kind !== "unknown") delivery.unsureSince = job.unsureSince;
  if (failure.kind !== "deferred" || delivery.errors?.at(-1)?.message !== failure.error) {
    noteError(delivery, failure.error);
  }
  if (failure.kind === "deferred") {
    delivery.state = "retrying";
    delivery.nextTryAt = now + DEFERRED_DELAY_MS;
    return false;
  }

  const fields = { flow: flow.name, destination: target.name, result: failure.kind, error: failure.error };
  logRepeating(`try ${flow.name} ${target.name}`, "warn", "a try failed", fields);
  if (failure.kind === "unknown" && target.holdUnknown) {
    close(delivery, "unknown");
    return false;
  }
  const refusal = failure.kind === "refused" ? failure : undefined;
  const giveUpAt = (delivery.failingSince ??= now) + target.backoff.forMs;
  if (refusal?.permanent || now >= giveUpAt) {
    close(delivery, "failed");
    return true;
  }
  delivery.state = "retrying";
  const ownChoice = Math.min(now + delayMs(target.backoff, delivery.tries), giveUpAt);
  delivery.nextTryAt = Math.ceil(Math.max(ownChoice, now + (refusal?.retryAfterMs ?? 0)));
  return false;
}

/** Doubles with each try, less up to half, so that what failed together does not return together. */
function delayMs({ firstDelayMs, maxDelayMs }: Backoff, tries: number): number {
  return Math.min(maxDelayMs, firstDelayMs * 2 ** (tries - 1)) * (1 - Math.random() / 2);
}

async function sendDeadLetter(
  hold: Hold,
  flow: Flow,
  job: Job,
  failure: Failure,
  deadLetter: Destination,
  deadline: number,
): Promise<SendResult["kind"]> {
  const { delivery, target } = job;
  const message = messageFor(hold, flow, job, true);
  message.headers.push(
    ["Hookjet-Failed-Destination", target.name],
    ["Hookjet-Failure-Reason", ascii(failure.error.slice(0, MAX_ERROR_LENGTH))],
    ["Hookjet-Tries", String(delivery.tries)],
  );
  const result = await deadLetter.send(message, deadline);
  if (result.kind === "confirmed") {
    metrics.deadLettered.add(flow.name, target.name);
    hold.durable = true;
    close(delivery, "dead_lettered", result.receipt);
  } else {
    noteError(delivery, `the dead letter failed too: ${result.error}`);
    if (result.kind === "unknown") delivery.unsureSince ??= hold.event.receivedAt;
  }
  return result.kind;
}
