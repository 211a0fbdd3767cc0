import * as v from "valibot";

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 } as const;
const DURATION = /^(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h|d)$/;
const HINT = "expected a duration with a unit, such as 500ms, 30s, 10m, 2h or 3d";

/** Milliseconds in text such as `10m`, or undefined if it is no duration. */
export function parseDuration(text: string): number | undefined {
  const match = DURATION.exec(text);
  return match ? Math.round(Number(match[1]) * UNIT_MS[match[2] as keyof typeof UNIT_MS]) : undefined;
}

/** The largest unit that gives a whole number: 600000 is `10m`. */
export function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(UNIT_MS).findLast(([, size]) => ms >= size && ms % size === 0) ??
    ["ms", 1];
  return `${ms / size}${unit}`;
}

/** Text such as `10m`, as milliseconds. */
export const durationSchema = v.pipe(
  v.string(HINT),
  v.regex(DURATION, HINT),
  v.transform((text: string): number => parseDuration(text)!),
);

export const positiveDurationSchema = v.pipe(durationSchema, v.minValue(1, "expected a duration above zero"));
