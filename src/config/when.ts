import * as v from "valibot";
import { DEFAULT_TYPE } from "../destinations/message.ts";
import { select, type Selector, selectorSchema } from "../senders/selector.ts";
import type { View } from "../senders/sender.ts";

const VALUE_HINT = "expected text, a number, true or false, or a list of them. Put a long number in quotes";

const value = v.union(
  [v.string(), v.boolean(), v.pipe(v.number(), v.check(isExact, VALUE_HINT))],
  VALUE_HINT,
);

function isExact(number: number): boolean {
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER;
}

/** Every key must match one of its values, in which `*` stands for any text. */
export const whenSchema = v.record(
  v.pipe(
    v.string(),
    v.check(
      (key: string): boolean => key === "type" || (key.includes(".") && v.is(selectorSchema, key)),
      "expected type, body.<path> or header.<name>",
    ),
  ),
  v.union([value, v.pipe(v.array(value), v.nonEmpty(VALUE_HINT))], VALUE_HINT),
);

export interface Condition {
  /** Undefined for the event's type. */
  selector?: Selector;
  /** Each pattern, split at its stars. */
  patterns: string[][];
}

export function parseWhen(when: v.InferOutput<typeof whenSchema>): Condition[] {
  return Object.entries(when).map(([key, values]) => ({
    selector: key === "type" ? undefined : v.parse(selectorSchema, key),
    patterns: [values].flat().map((value) => String(value).split("*")),
  }));
}

export function matches(conditions: readonly Condition[], view: View, type: string | undefined): boolean {
  return conditions.every(({ selector, patterns }) => {
    const text = selector ? select(selector, view) : type ?? DEFAULT_TYPE;
    return text !== undefined && patterns.some((parts) => fits(parts, text));
  });
}

// Not a regular expression, which a sender's long value could make backtrack.
function fits(parts: readonly string[], text: string): boolean {
  const first = parts[0]!;
  if (parts.length === 1) return text === first;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const part of parts.slice(1, -1)) {
    const found = text.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  const last = parts.at(-1)!;
  return text.length - last.length >= position && text.endsWith(last);
}
