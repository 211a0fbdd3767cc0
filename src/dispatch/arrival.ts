import { type Flow, statusOf } from "../config/flow.ts";
import { type Event, eventId, type EventState, newStory, recordAttempt } from "../core/event.ts";
import { isSuccess, type Verdict } from "../core/outcomes.ts";
import type { NoHold } from "../ledger/locks.ts";
import type { Attempt, Identity } from "../senders/sender.ts";

/** What the events of one verified request have in common. */
export interface Arrival {
  at: number;
  attempt: Attempt;
  /** For its sync destinations, on the clock of `performance.now()`. */
  deadline: number;
  /** Set for the children of a batch. */
  batch?: "dedicated" | "shared";
}

export function newEvent(
  flow: Flow,
  identity: Identity,
  arrival: Pick<Arrival, "at" | "attempt">,
  contents: { state: EventState; sizeBytes: number; destinations: readonly string[] },
): Event {
  const { key, senderId, type, tenant, fingerprint } = identity;
  return {
    id: eventId(flow.name, key, senderId),
    flow: flow.name,
    senderId,
    type,
    tenant,
    receivedAt: arrival.at,
    state: contents.state,
    attempt: arrival.attempt.number,
    fingerprint,
    sizeBytes: contents.sizeBytes,
    story: newStory(contents.destinations),
  };
}

/** Adds the request and our reply to the event's story, and passes the verdict on. */
export function recordReply(
  flow: Flow,
  { story }: Event,
  { at, attempt }: Arrival,
  verdict: Verdict,
): Verdict {
  const status = statusOf(flow, verdict);
  recordAttempt(story, {
    at,
    number: attempt.number,
    manual: attempt.manual || undefined,
    outcome: verdict.outcome,
    status,
  });
  story.acknowledged ||= isSuccess(status);
  return verdict;
}

export const LEDGER_ERROR: Verdict = {
  outcome: "ledger_error",
  message: "Postgres is not answering, so the event may not be stored. Send it again.",
};

export function verdictWithoutHold(reason: NoHold, id: string): Verdict {
  if (reason === "unavailable") return LEDGER_ERROR;
  // `missing`: retention took the record between the claim and the read. A retry is admitted afresh.
  return {
    outcome: "in_flight",
    id,
    message: "This event is being handled right now. Send it again shortly.",
  };
}
