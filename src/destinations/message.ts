import type { Event, Payload } from "../core/event.ts";

export type Header = readonly [name: string, value: string];

export interface Message {
  /** Distinct per event, destination and round, and the same for every try. */
  id: string;
  type: string;
  /** Values are printable ASCII. */
  headers: Header[];
  body: Uint8Array<ArrayBuffer>;
  /** From this time on, an earlier try may have arrived without leaving a receipt. */
  unsureSince?: number;
  /** False once another instance may have taken the event over. Check it after any wait. */
  isHeld(): boolean;
}

export const DEFAULT_TYPE = "webhook";

// What the CloudEvents bindings escape in a header: space, quote, percent and all outside printable ASCII.
const ESCAPED_IN_ATTRIBUTE = /[^!#$&-~]+/g;
const NOT_ASCII = /[^ -~]+/g;

function attribute(text: string): string {
  return text.replace(ESCAPED_IN_ATTRIBUTE, percentEncode);
}

export function ascii(text: string): string {
  return text.replace(NOT_ASCII, percentEncode);
}

function percentEncode(text: string): string {
  return encodeURIComponent(text.toWellFormed());
}

let timeMs = 0;
let timeText = "";

/** The event's metadata in CloudEvents binary mode, then those of the sender's headers that may travel. */
export function eventHeaders(
  event: Event,
  round: number,
  payload: Payload,
  forwarded: readonly string[],
): Header[] {
  if (event.receivedAt !== timeMs) timeText = new Date(timeMs = event.receivedAt).toISOString();
  const headers: Header[] = [
    ["ce-specversion", "1.0"],
    ["ce-id", event.id],
    ["ce-source", `/flows/${event.flow}`],
    ["ce-type", event.type ? attribute(event.type) : DEFAULT_TYPE],
    ["ce-time", timeText],
    ["Hookjet-Event-Id", attribute(event.senderId)],
    ["Hookjet-Round", String(round)],
  ];
  if (event.tenant) headers.push(["Hookjet-Tenant", attribute(event.tenant)]);
  for (const name of forwarded) {
    if (Object.hasOwn(payload.headers, name)) headers.push([name, ascii(payload.headers[name]!)]);
  }
  return headers;
}
