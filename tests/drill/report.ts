/** One line of a summary. */
export interface Row {
  label: string;
  value: string | number;
  /** Set where the value is judged. */
  holds?: boolean;
}

export interface Report {
  rows: Row[];
  problems: string[];
}

export function none(label: string, count: number): Row {
  return { label, value: count, holds: count === 0 };
}

export function within(label: string, samplesMs: readonly number[], boundMs: number): Row {
  if (samplesMs.length === 0) return { label, value: "not measured" };
  const slowestMs = Math.max(...samplesMs);
  const value = `${(slowestMs / 1000).toFixed(2)} s (bound ${boundMs / 1000} s)`;
  return { label, value, holds: slowestMs <= boundMs };
}

export function tally(counts: Iterable<[string, number]>): string {
  return [...counts].sort((a, b) => b[1] - a[1]).map(([name, count]) => `${name} ${count}`).join(", ");
}

export function passes({ rows, problems }: Report): boolean {
  return problems.length === 0 && rows.every(({ holds }) => holds !== false);
}

export function formatReport(report: Report): string {
  const width = Math.max(...report.rows.map(({ label }) => label.length));
  return [
    ...report.rows.map(({ label, value, holds }) =>
      `${label.padEnd(width)}  ${value.toLocaleString("en")}${holds === false ? "  BROKEN" : ""}`
    ),
    ...report.problems,
    passes(report) ? "PASSED" : "FAILED",
  ].join("\n");
}
