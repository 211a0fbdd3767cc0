// Hookdeck's side of the contract. It shares no code with src/, so a mistake there cannot hide itself.
import { createHmac } from "node:crypto";

/** The harness gives this to every gateway as HOOKDECK_SIGNING_SECRET. */
export const SECRET = "signing-secret-for-tests";

export interface HookdeckOptions {
  /** Default: a new one. Null leaves the header out, as it does for `attempt` and in `headers`. */
  id?: string | null;
  attempt?: number | string | null;
  trigger?: "INITIAL" | "AUTOMATIC" | "MANUAL" | "BULK_RETRY" | "UNPAUSE";
  /** Default: a small JSON object that depends only on the id. */
  body?: string | Uint8Array<ArrayBuffer>;
  secret?: string;
  prefix?: string;
  headers?: Record<string, string | null>;
}

export interface SignedRequest {
  method: string;
  headers: Record<string, string>;
  body: string | Uint8Array<ArrayBuffer>;
}

export function hookdeckSignature(body: string | Uint8Array, secret: string = SECRET): string {
  return createHmac("sha256", secret).update(body).digest("base64");
}

/** A delivery as Hookdeck would make it, ready for `fetch` or `Gateway.request`. */
export function hookdeck(options: HookdeckOptions = {}): SignedRequest {
  const { id = `evt_${crypto.randomUUID()}`, attempt = 1, prefix = "x-hookdeck" } = options;
  const { body = JSON.stringify({ order: id }), trigger = attempt === 1 ? "INITIAL" : "AUTOMATIC" } = options;
  const headers = Object.entries({
    "content-type": "application/json",
    [`${prefix}-eventid`]: id,
    [`${prefix}-attempt-count`]: attempt,
    [`${prefix}-attempt-trigger`]: trigger,
    [`${prefix}-signature`]: hookdeckSignature(body, options.secret),
    ...options.headers,
  }).flatMap(([name, value]) => value === null ? [] : [[name, String(value)]]);
  return { method: "POST", headers: Object.fromEntries(headers), body };
}
