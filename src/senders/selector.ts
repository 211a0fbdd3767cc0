import { hash } from "node:crypto";
import * as v from "valibot";
import { textAt } from "./json.ts";
import type { View } from "./sender.ts";

/** Names one value of an event. With neither `header` nor `path`, that is the hash of its bytes. */
export interface Selector {
  /** As it was written. */
  text: string;
  optional: boolean;
  /** In lower case. */
  header?: string;
  path?: readonly string[];
}

const SELECTOR = /^(?:body(?:\.[^.?\s]+)*|header\.[!#$%&'*+.^_`|~0-9A-Za-z-]+)\??$/;
const HINT = "expected body.<path>, header.<name> or body, such as body.data.id; a final ? makes it optional";
const INDEX = /^(?:0|[1-9]\d*)$/;
// Wherever JSON may spell a whole number otherwise than String() does: 1.0, 1e3, -0.
const RESPELT_NUMBER = /[:,[]\s*(?:-?\d+[.eE]|-0)/;

export const selectorSchema = v.pipe(v.string(HINT), v.regex(SELECTOR, HINT), v.transform(parseSelector));

/** `text` must be well formed; `selectorSchema` checks what a user wrote. */
export function parseSelector(text: string): Selector {
  const optional = text.endsWith("?");
  const [root, ...path] = (optional ? text.slice(0, -1) : text).split(".");
  if (root === "header") return { text, optional, header: path.join(".").toLowerCase() };
  return path.length === 0 ? { text, optional } : { text, optional, path };
}

/** A scalar as text, a number exactly as it was spelt. Undefined for null, an object, an array or nothing. */
export function select({ header, path }: Selector, view: View): string | undefined {
  if (header !== undefined) return view.headers.get(header) ?? undefined;
  if (path === undefined) return hash("sha256", view.body, "hex");
  const value = valueAt(view.value, path);
  if (typeof value === "string") return value;
  if (typeof value === "boolean") return String(value);
  if (typeof value === "number") {
    if (view.json === undefined) return String(value);
    return Number.isSafeInteger(value) && !RESPELT_NUMBER.test(view.json)
      ? String(value)
      : textAt(view.json, path);
  }
  // A repeated form field is one value as well as a list.
  return view.json === undefined && Array.isArray(value) ? JSON.stringify(value) : undefined;
}

/** One text for several selectors, equal only where every part is. A missing part counts as a value. */
export function selectKey(selectors: readonly Selector[], view: View): string {
  return JSON.stringify(selectors.map((selector) => select(selector, view)));
}

/** Follows only what the sender wrote: no inherited property, and no `length`. */
export function valueAt(root: unknown, path: readonly string[]): unknown {
  let value = root;
  for (const step of path) {
    if (typeof value !== "object" || value === null || !Object.hasOwn(value, step)) return undefined;
    if (Array.isArray(value) && !INDEX.test(step)) return undefined;
    value = (value as Record<string, unknown>)[step];
  }
  return value;
}

/** The steps of a flow's `batch.path`, which may be written with or without `body.` before it. */
export function batchSteps(path = "body"): string[] {
  const steps = path.split(".");
  return steps[0] === "body" ? steps.slice(1) : steps;
}
