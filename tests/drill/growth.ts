import type { Row } from "./report.ts";

/** How far a level may rise and still count as flat: a share of it, plus an amount for noise near zero. */
export interface Allowance {
  share: number;
  amount: number;
}

function median(samples: readonly number[]): number {
  return samples.toSorted((a, b) => a - b)[samples.length >> 1]!;
}

/** Compares the last quarter of the samples with the second. The first is the warm-up. */
export function growth(label: string, samples: readonly number[], { share, amount }: Allowance): Row {
  const size = samples.length / 4;
  const quarters = [0, 1, 2, 3].map((index) => median(samples.slice(index * size, (index + 1) * size)));
  const allowed = Math.floor(quarters[1]! * (1 + share) + amount);
  return {
    label,
    value: `${quarters.join(", ")} by quarter (bound ${allowed}), peak ${Math.max(...samples)}`,
    holds: quarters[3]! <= allowed,
  };
}
