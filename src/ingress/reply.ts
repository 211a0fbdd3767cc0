import { customReply, type Flow, statusOf } from "../config/flow.ts";
import type { Settings } from "../config/settings.ts";
import { isSuccess, OUTCOMES, type Verdict } from "../core/outcomes.ts";

/** By then the condition has proved not to be brief, and Retry-After would only spend Hookdeck's attempts. */
const LAST_ATTEMPT_WITH_RETRY_AFTER = 5;
const JSON_HEADERS = { "content-type": "application/json" };
const BODILESS = [204, 205, 304];

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string | Uint8Array<ArrayBuffer> | null;
}

/** Shapes a verdict into HTTP, by the response table and the flow's own `responses`. */
export function replyTo(
  request: Request,
  flow: Flow | undefined,
  verdict: Verdict,
  settings: Settings,
): Reply {
  const { outcome, id, message, counts } = verdict;
  const custom = customReply(flow, verdict);
  const status = statusOf(flow, verdict);
  let headers: Record<string, string> = JSON_HEADERS;
  if (flow && !isSuccess(status)) {
    const seconds = retryAfterSeconds(request, flow, verdict, settings);
    if (seconds !== undefined) headers = { ...headers, "retry-after": String(seconds) };
    if (outcome === "bad_method") headers = { ...headers, allow: flow.sender.methods.join(", ") };
  }
  if (custom?.headers) headers = { ...headers, ...custom.headers };
  // Such a body can be a sender's or an upstream's text.
  if (custom?.body !== undefined) headers = { ...headers, "x-content-type-options": "nosniff" };
  const body = BODILESS.includes(status)
    ? null
    : custom?.body ?? JSON.stringify({ outcome, id, message, counts });
  return { status, headers, body };
}

function retryAfterSeconds(
  request: Request,
  { sender }: Flow,
  verdict: Verdict,
  settings: Settings,
): number | undefined {
  const row = OUTCOMES[verdict.outcome];
  if ("cancel" in row) return sender.hookdeck && settings.HOOKJET_ALLOW_RETRY_CANCEL ? -1 : undefined;
  if ((sender.attempt(request.headers).number ?? 0) > LAST_ATTEMPT_WITH_RETRY_AFTER) return undefined;
  if (verdict.outcome === "busy") return settings.HOOKJET_BUSY_RETRY_AFTER_SECONDS;
  return verdict.retryAfterSeconds ?? ("retryAfterSeconds" in row ? row.retryAfterSeconds : undefined);
}
