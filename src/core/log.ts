import process from "node:process";

export const LOG_LEVELS = ["info", "warn", "error"] as const;
export type LogLevel = typeof LOG_LEVELS[number];
type Fields = Record<string, unknown>;

const REPEAT_WINDOW_MS = 10_000;
const REPEATS_PER_WINDOW = 20;

let lowest = 0;
let buffered = "";
let stampMs = 0;
let stamp = "";
const repeats = new Map<string, number>();

export function setLogLevel(level: LogLevel): void {
  lowest = LOG_LEVELS.indexOf(level);
}

/** Writes one JSON line to stderr. Lines of one turn of the event loop share a write. */
export function log(level: LogLevel, msg: string, fields: Fields = {}): void {
  if (LOG_LEVELS.indexOf(level) < lowest) return;
  const now = Date.now();
  if (now !== stampMs) stamp = new Date(stampMs = now).toISOString();
  if (buffered === "") setTimeout(flushLog, 0);
  const rest = JSON.stringify(fields).slice(1);
  buffered += `{"time":"${stamp}","level":"${level}","msg":${JSON.stringify(msg)}${
    rest === "}" ? "" : ","
  }${rest}\n`;
}

/**
 * Logs what a stranger or an outage can cause over and over: the first few in a window, then a count.
 * `kind` must come from a bounded set.
 */
export function logRepeating(kind: string, level: LogLevel, msg: string, fields: Fields = {}): void {
  const count = (repeats.get(kind) ?? 0) + 1;
  repeats.set(kind, count);
  if (count <= REPEATS_PER_WINDOW) log(level, msg, fields);
  if (count > 1) return;
  setTimeout(() => {
    const omitted = repeats.get(kind)! - REPEATS_PER_WINDOW;
    repeats.delete(kind);
    if (omitted > 0) log(level, "similar lines omitted", { kind, omitted });
  }, REPEAT_WINDOW_MS).unref();
}

export function flushLog(): void {
  if (buffered !== "") process.stderr.write(buffered);
  buffered = "";
}

process.on("exit", flushLog);
