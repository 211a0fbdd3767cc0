import type { Figures } from "./measure.ts";

export type Results = Map<string, Figures>;

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)]! + sorted[Math.ceil((sorted.length - 1) / 2)]!) / 2;
}

export function medians(rounds: readonly Figures[]): Figures {
  return Object.fromEntries(
    Object.keys(rounds[0]!).map((key) => [key, median(rounds.map((round) => round[key]!))]),
  );
}

function format(value: number | undefined): string {
  if (value === undefined) return "";
  return value.toLocaleString("en", { maximumFractionDigits: value >= 100 ? 0 : value >= 10 ? 1 : 2 });
}

/** Prints a Markdown table. */
export function printTable(title: string, results: Results): void {
  const columns = [...new Set([...results.values()].flatMap(Object.keys))];
  const rows = [
    [title, ...columns],
    ...[...results].map(([name, figures]) => [name, ...columns.map((column) => format(figures[column]))]),
  ];
  const widths = rows[0]!.map((_, index) => Math.max(3, ...rows.map((row) => row[index]!.length)));
  rows.splice(
    1,
    0,
    widths.map((width, index) => index === 0 ? "-".repeat(width) : `${"-".repeat(width - 1)}:`),
  );
  for (const row of rows) {
    console.log(
      `| ${
        row.map((cell, index) => index === 0 ? cell.padEnd(widths[0]!) : cell.padStart(widths[index]!)).join(
          " | ",
        )
      } |`,
    );
  }
  console.log();
}
