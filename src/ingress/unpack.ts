import type { Flow } from "../config/flow.ts";
import type { Payload } from "../core/event.ts";
import { MAX_HEADER_LENGTH } from "../core/limits.ts";
import type { Verdict } from "../core/outcomes.ts";
import { type Candidate, examine } from "../dispatch/candidate.ts";
import { INDEX_HEADER } from "../senders/identity.ts";
import type { Incoming } from "../senders/sender.ts";
import { quotaKey } from "./quota.ts";

const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/;

export interface Unpacked {
  /** One event, or a batch's children. */
  events: Candidate | Candidate[];
  /** Undefined if the request counts against no quota. */
  quotaKey?: string;
}

/** Takes from a verified request all that depends on its parsed body, so that this is freed before any wait. */
export function unpack(flow: Flow, incoming: Incoming): Unpacked | Verdict {
  const contents = flow.sender.read(incoming);
  if (contents.kind === "handshake") return { outcome: "handshake", fixed: contents.reply };
  if (contents.kind === "too_large") return { outcome: "too_large", message: contents.message };

  const { headers, overlong } = keepHeaders(flow, incoming);
  if (overlong) {
    const identity = contents.kind === "single" ? contents.event.identity : undefined;
    const message = `The header ${overlong} is over the limit of ${MAX_HEADER_LENGTH} characters.`;
    const payload = { headers, body: incoming.body };
    return { events: { payload, identity, rejection: { cause: "invalid_payload", message } } };
  }
  if (contents.kind === "single") {
    const { event } = contents;
    return {
      events: examine(flow, event, headers),
      quotaKey: event.refusal ? undefined : quotaKey(flow, event.view),
    };
  }
  const { children } = contents;
  return {
    events: children.map((child) =>
      examine(flow, child, { ...headers, [INDEX_HEADER]: child.view.headers.get(INDEX_HEADER)! })
    ),
    quotaKey: children[0] && quotaKey(flow, children[0].view),
  };
}

function keepHeaders(flow: Flow, incoming: Incoming): { headers: Payload["headers"]; overlong?: string } {
  const headers: Payload["headers"] = {};
  let overlong: string | undefined;
  for (const name of flow.keptHeaders) {
    const value = incoming.headers.get(name);
    if (value === null || (name === "traceparent" && !TRACEPARENT.test(value))) continue;
    if (value.length > MAX_HEADER_LENGTH) overlong = name;
    else headers[name] = value;
  }
  return { headers, overlong };
}
