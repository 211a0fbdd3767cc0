// A group travels to Postgres as one text per column. That needs no quoting and no JSON parsing, and it is
// safe because no value holds a control character: senders' text is made printable, and JSON escapes them.

const SEPARATOR = "\x1f";

/** One parameter that holds `pick` of each row. Null, undefined and "" all arrive as null. */
export function column<Row>(
  rows: readonly Row[],
  pick: (row: Row) => string | number | null | undefined,
): string {
  return rows.map(pick).join(SEPARATOR);
}

/** SQL that reads such a parameter as an array. */
export function list(parameter: number, type: "text" | "uuid" | "int" | "bigint"): string {
  const texts = `string_to_array($${parameter}::text collate "C", E'\\x1f', '')`;
  return type === "text" ? texts : `${texts}::${type}[]`;
}

/** SQL for a table `name` made of such parameters, numbered from `first`, with the row's number as `n`. */
export function table(
  name: string,
  first: number,
  columns: Record<string, Parameters<typeof list>[1]>,
): string {
  const lists = Object.values(columns).map((type, index) => list(first + index, type));
  return `unnest(${lists.join(", ")}) with ordinality as ${name} (${Object.keys(columns).join(", ")}, n)`;
}

/** SQL for the time in a column of Unix milliseconds. */
export function time(ms: string): string {
  return `to_timestamp(${ms}::float8 / 1000)`;
}
