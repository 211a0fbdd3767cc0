import type { Event } from "../core/event.ts";

/**
 * `admit`: run the destinations that have no receipt. `again`: start a new round. `replace`: admit in place
 * of a rejected record. `held`: it waits for a person. `conflict`: another body came under this key.
 */
export type Admission = "admit" | "again" | "replace" | "duplicate" | "held" | "conflict";

export interface Arrival {
  attempt?: number;
  manual: boolean;
  fingerprint?: number;
}

/** Decides on a request for an event that the ledger has, under its lock. `kept`: it has the body too. */
export function admission(known: Event, kept: boolean, arrival: Arrival): Admission {
  const { state, story } = known;
  if (state === "erased") return "duplicate";
  if (story.deliveries.length === 0 && state !== "filtered") {
    // A person who closed the rejected record is not overridden by a resend of the same request.
    return state === "rejected" || differs(known, arrival) ? "replace" : "duplicate";
  }
  if (differs(known, arrival)) return "conflict";

  const failed = story.deliveries.some(({ state }) =>
    state === "running" || state === "retrying" || state === "failed" || (state === "pending" && !kept)
  );
  const held = story.deliveries.some(({ state }) => state === "unknown");
  const later = arrival.attempt === undefined ? failed : arrival.attempt > (known.attempt ?? -1);

  // Without a body in the ledger, nothing but the sender can finish a failed run.
  if (failed && (later || !kept)) return "admit";
  if (held) return later && story.deliveries.some(({ state }) => state === "pending") ? "admit" : "held";
  if (!later || state === "resolved" || state === "dismissed") return "duplicate";
  return arrival.manual && state === "delivered" && story.acknowledged ? "again" : "admit";
}

export function differs(known: Event, arrival: Pick<Arrival, "fingerprint">): boolean {
  return known.fingerprint !== undefined && arrival.fingerprint !== undefined &&
    known.fingerprint !== arrival.fingerprint;
}
