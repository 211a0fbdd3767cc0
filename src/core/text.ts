import { closest, distance } from "fastest-levenshtein";

// Controls, line separators, bidirectional overrides and lone surrogates.
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Makes a sender's text safe for Postgres, a log and a terminal, by spelling such characters as `\uXXXX`. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** The message of anything thrown. Drizzle's wrapper is skipped, since it quotes a query's parameters. */
export function errorText(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error instanceof AggregateError && error.errors.length > 0) return errorText(error.errors[0]);
  if ("params" in error && error.cause) return errorText(error.cause);
  return error.message || error.name;
}

/** A sentence that offers the nearest of `known`, or lists them all when none is near. */
export function suggest(word: string, known: readonly string[]): string {
  if (known.length === 0) return "";
  const nearest = known.find((name) => name.toLowerCase() === word.toLowerCase()) ?? closest(word, known);
  const near =
    distance(word.toLowerCase(), nearest.toLowerCase()) <= Math.min(4, Math.max(2, word.length / 3));
  return near ? `Did you mean "${nearest}"?` : `Use one of: ${known.join(", ")}.`;
}

/** A size for people to read: 1536 is `1.5 KiB`. */
export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB"][power]}`;
}
