import { isUtf8 } from "node:buffer";
import { MAX_JSON_DEPTH } from "../core/limits.ts";
import { printable } from "../core/text.ts";
import { nestsDeeperThan } from "./json.ts";
import type { Incoming, Refusal, View } from "./sender.ts";

export const JSON_TYPE = "application/json";
export const FORM_TYPE = "application/x-www-form-urlencoded";
const ANY_JSON = /^\s*(?:application\/json|[\w.+-]+\/[\w.+-]+\+json)\s*(?:;|$)/i;
const ANY_FORM = /^\s*application\/x-www-form-urlencoded\s*(?:;|$)/i;

// It drops a leading BOM, which JSON.parse would refuse.
const utf8 = new TextDecoder();

const NOT_UTF8 = malformed("The body is not UTF-8. Send UTF-8, or set source.body: raw to take it unparsed.");
const NOT_JSON = malformed(
  "The body is not valid JSON. Fix it, or set source.body: raw to take it unparsed.",
);
const TOO_DEEP = malformed(`The body nests arrays and objects more than ${MAX_JSON_DEPTH} deep, the limit.`);

export function malformed(message: string): Refusal<"malformed_body"> {
  return { outcome: "malformed_body", message };
}

export function isForm(headers: Incoming["headers"]): boolean {
  const type = headers.get("content-type");
  return type !== JSON_TYPE && type !== null && ANY_FORM.test(type);
}

export function checkContent(
  headers: Incoming["headers"],
  raw: boolean,
): Refusal<"bad_content_type"> | undefined {
  const encoding = headers.get("content-encoding");
  if (encoding && encoding.toLowerCase() !== "identity") {
    const message = `Content-Encoding ${quoted(encoding)} is not supported. Send the body uncompressed.`;
    return { outcome: "bad_content_type", message };
  }
  const type = headers.get("content-type") ?? "";
  if (raw || type === JSON_TYPE || ANY_JSON.test(type) || ANY_FORM.test(type)) return undefined;
  return {
    outcome: "bad_content_type",
    message: `Content-Type ${type ? `${quoted(type)} is not supported` : "is missing"}. ` +
      "Send JSON or a form, or set source.body: raw to take any type unparsed.",
  };
}

function quoted(text: string): string {
  return `"${printable(text.slice(0, 80))}"`;
}

/** Undefined if the bytes are not UTF-8. */
export function decode(body: Uint8Array): string | undefined {
  // Deno's `fatal` decoder takes up to four times as long as these two calls.
  return isUtf8(body) ? utf8.decode(body) : undefined;
}

/** Fills in `view.value`. `jsonField` is the form field in which a provider may wrap its JSON. */
export function parseInto(view: View, jsonField?: string): Refusal<"malformed_body"> | undefined {
  const text = decode(view.body);
  if (text === undefined) return NOT_UTF8;
  if (!isForm(view.headers)) return parseJsonInto(view, text);
  const form = parseForm(text);
  const wrapped = jsonField === undefined ? undefined : form[jsonField];
  if (typeof wrapped === "string") return parseJsonInto(view, wrapped);
  view.value = form;
  return undefined;
}

function parseJsonInto(view: View, json: string): Refusal<"malformed_body"> | undefined {
  if (nestsDeeperThan(json, MAX_JSON_DEPTH)) return TOO_DEEP;
  try {
    view.value = JSON.parse(json);
  } catch {
    return NOT_JSON;
  }
  view.json = json;
  return undefined;
}

/** A repeated field becomes a list. */
export function parseForm(text: string): Record<string, string | string[]> {
  const form: Record<string, string | string[]> = Object.create(null);
  // The & keeps URLSearchParams from dropping a leading question mark.
  for (const [name, value] of new URLSearchParams(`&${text}`)) {
    const earlier = form[name];
    if (Array.isArray(earlier)) earlier.push(value);
    else form[name] = earlier === undefined ? value : [earlier, value];
  }
  return form;
}
