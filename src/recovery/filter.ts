import * as v from "valibot";
import { parseDuration } from "../core/duration.ts";
import { EVENT_STATES, type EventState } from "../core/event.ts";
import { printable, suggest } from "../core/text.ts";

/** Events that hookjet is still working on, or that wait for a person. They are never pruned. */
export const UNFINISHED_STATES = [
  "running",
  "queued",
  "retrying",
  "failed",
  "unknown",
  "rejected",
] as const satisfies EventState[];

const STATE_NAMES = [...EVENT_STATES, "unfinished"] as const;
const MAX_IDS = 1000;
const MAX_TEXT_LENGTH = 4096;
/** The latest time that an event's `seq` can hold, in the year 2248. */
const MAX_TIME_MS = 2 ** 43 - 1;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:\d\d)?)?$/;
const TIME_HINT = "expected an age such as 30m or 2d, or a time such as 2026-03-01T14:00Z";

const text = v.pipe(v.string("expected text"), v.nonEmpty("expected text"), v.maxLength(MAX_TEXT_LENGTH));
/** Spelled as the ledger stores it. */
const label = v.pipe(text, v.transform(printable));
const oneOrMore = v.pipe(
  v.union([label, v.array(label)], "expected text, or a list of texts"),
  v.transform((given: string | string[]): string[] => [given].flat()),
  v.nonEmpty("expected at least one"),
);
const names = v.pipe(
  oneOrMore,
  v.transform((given: string[]): string[] => given.flatMap((name) => name.split(","))),
);

const states = v.pipe(
  names,
  v.array(
    v.picklist(
      STATE_NAMES,
      ({ input }) => `there is no state "${input}". ${suggest(String(input), STATE_NAMES)}`,
    ),
  ),
  v.transform((given): EventState[] =>
    given.flatMap((name) => name === "unfinished" ? UNFINISHED_STATES : name)
  ),
);

/** An age, an ISO 8601 time (UTC unless it has a zone), or Unix milliseconds. */
export const timeSchema = v.pipe(
  v.union([v.string(), v.number()], TIME_HINT),
  v.transform(parseTime),
  v.number(TIME_HINT),
  v.transform((ms: number): number => Math.min(Math.max(ms, 0), MAX_TIME_MS)),
);

function parseTime(given: string | number): number {
  if (typeof given === "number") return given;
  const ageMs = parseDuration(given);
  if (ageMs !== undefined) return Date.now() - ageMs;
  const [, date, time = "00:00", zone = "Z"] = ISO_TIME.exec(given) ?? [];
  return date ? Date.parse(`${date}T${time}${zone}`) : NaN;
}

/** Strict, because a misspelt key would widen a bulk action to every event. */
export const filterSchema = v.strictObject({
  id: v.optional(v.pipe(oneOrMore, v.maxLength(MAX_IDS, `expected at most ${MAX_IDS} ids`))),
  senderId: v.optional(label),
  flow: v.optional(names),
  state: v.optional(states),
  type: v.optional(label),
  tenant: v.optional(label),
  destination: v.optional(label),
  since: v.optional(timeSchema),
  until: v.optional(timeSchema),
  text: v.optional(text),
});

/** Where the next page begins, as `search` gave it. */
export const cursorSchema = v.pipe(
  v.string(),
  v.check(
    (cursor: string): boolean => /^\d{1,19}$/.test(cursor) && BigInt(cursor) < 2n ** 63n,
    "expected the cursor that the last page gave",
  ),
);

const NOTE_HINT = "expected a note of 1 to 1000 characters";
export const noteSchema = v.pipe(
  v.string(NOTE_HINT),
  v.trim(),
  v.nonEmpty(NOTE_HINT),
  v.maxLength(1000, NOTE_HINT),
);
