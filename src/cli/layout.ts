// Laying events out for a person at a terminal.
import { stripVTControlCharacters, styleText } from "node:util";
import process from "node:process";
import type { DeliveryState, EventState } from "../core/event.ts";
import { printable } from "../core/text.ts";

type Style = "bold" | "dim" | "green" | "yellow" | "red";

const STATE_STYLES: Record<EventState | DeliveryState, Style> = {
  delivered: "green",
  running: "yellow",
  queued: "yellow",
  pending: "yellow",
  retrying: "yellow",
  dead_lettered: "yellow",
  failed: "red",
  unknown: "red",
  rejected: "red",
  filtered: "dim",
  resolved: "dim",
  dismissed: "dim",
  erased: "dim",
};

const SPANS = [[86_400_000, "d"], [3_600_000, "h"], [60_000, "m"], [1000, "s"]] as const;
const COLOURED = process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";

/** Text that is safe for a terminal whoever wrote it, with our own style. */
export function styled(style: Style, text: string): string {
  return COLOURED ? styleText(style, printable(text), { validateStream: false }) : printable(text);
}

export function stateText(state: EventState | DeliveryState): string {
  return styled(STATE_STYLES[state], state);
}

/** UTC, in a form that --since and --until take. */
export function timeText(ms: number, precision: "seconds" | "milliseconds" = "seconds"): string {
  const iso = new Date(ms).toISOString();
  return precision === "seconds" ? `${iso.slice(0, 19)}Z` : iso;
}

export function spanText(ms: number): string {
  const [size, unit] = SPANS.find(([size]) => ms >= 2 * size) ?? SPANS[3];
  return `${Math.round(Math.max(ms, 0) / size)}${unit}`;
}

export function clip(text: string, length: number): string {
  const characters = [...printable(text)];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : characters.join("");
}

/** Lines up cells that are printable already. Pass the same `widths` to keep later rows in line. */
export function aligned(rows: readonly (readonly string[])[], widths: number[] = []): string[] {
  const widthOf = (cell: string): number => stripVTControlCharacters(cell).length;
  for (const row of rows) {
    row.forEach((cell, index) => widths[index] = Math.max(widths[index] ?? 0, widthOf(cell)));
  }
  return rows.map((row) =>
    row.map((cell, index) => cell + " ".repeat(widths[index]! - widthOf(cell))).join("  ").trimEnd()
  );
}
