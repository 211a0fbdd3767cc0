import { type Flow, matchingTargets } from "../config/flow.ts";
import type { Payload, Story } from "../core/event.ts";
import type { Identity, Reading } from "../senders/sender.ts";

export type Rejection = NonNullable<Story["rejection"]>;

/** One event of a verified request. It holds no parsed body, which is several times the size of the bytes. */
export type Candidate =
  | { payload: Payload; identity: Identity; destinations: string[]; rejection?: undefined }
  | { payload: Payload; identity?: Identity; rejection: Rejection };

/** Applies the flow's schema and each destination's `when`. `headers` are those to keep with the event. */
export function examine(
  flow: Flow,
  { view, identity, refusal }: Reading,
  headers: Payload["headers"],
): Candidate {
  const payload = { headers, body: view.body };
  if (refusal) return { payload, identity, rejection: { cause: refusal.outcome, message: refusal.message } };
  const invalid = flow.checkPayload?.(view.value);
  if (!invalid) return { payload, identity, destinations: matchingTargets(flow, view, identity.type) };
  const message = `The payload fails the flow's schema at ${invalid}.`;
  return { payload, identity, rejection: { cause: "invalid_payload", message } };
}
