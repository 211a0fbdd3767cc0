import process from "node:process";

export const Exit = { fine: 0, failure: 1, usage: 2 } as const;

/** The command line itself is wrong. */
export class UsageError extends Error {
  override name = "UsageError";
}

/** Data goes to stdout. */
export function print(line: string): void {
  process.stdout.write(`${line}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value));
}

/** Everything else goes to stderr. */
export function say(line: string): void {
  process.stderr.write(`${line}\n`);
}

/** The text that ends a command's help. */
export function examples(...lines: string[]): string {
  return `\nExample${lines.length > 1 ? "s" : ""}:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}
