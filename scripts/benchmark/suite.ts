import type { Postgres } from "../../tests/support/mod.ts";
import { type Case, type Figures, measure } from "./measure.ts";
import { medians, printTable, type Results } from "./report.ts";

export interface Bench {
  postgres: Postgres;
  rounds: number;
  /** In seconds. V8 is still compiling the hot path for the first few. */
  warmUp: number;
  seconds: number;
  /** Only the cases whose names match. */
  only: RegExp;
}

export type Suite = (bench: Bench) => Promise<void>;

/** A figure of one case over the same figure of another. */
export type Ratio = [name: string, over: string, figure?: string];

/** Runs every case in turn, round after round, and prints the medians. */
export async function interleave<Item extends { name: string }>(
  bench: Bench,
  title: string,
  items: readonly Item[],
  run: (item: Item) => Promise<Figures>,
): Promise<Results> {
  const rounds = new Map(
    items.filter(({ name }) => bench.only.test(name)).map((item) => [item, [] as Figures[]]),
  );
  for (let round = 1; round <= bench.rounds; round++) {
    for (const [item, figures] of rounds) {
      figures.push(await run(item));
      const [key, value] = Object.entries(figures.at(-1)!)[0]!;
      console.error(`round ${round}, ${item.name}: ${value.toFixed(1)} ${key}`);
    }
  }
  const results: Results = new Map([...rounds].map(([{ name }, figures]) => [name, medians(figures)]));
  if (results.size > 0) printTable(title, results);
  return results;
}

export async function compare(
  bench: Bench,
  title: string,
  cases: readonly Case[],
  ratios: readonly Ratio[] = [],
): Promise<void> {
  const results = await interleave(bench, title, cases, (one) => measure(bench, one));
  const rows: Results = new Map();
  for (const [name, over, figure = "events/s"] of ratios) {
    const [a, b] = [results.get(name), results.get(over)];
    if (a && b) rows.set(`${name} over ${over}, ${figure}`, { ratio: a[figure]! / b[figure]! });
  }
  if (rows.size > 0) printTable("Ratio", rows);
}
