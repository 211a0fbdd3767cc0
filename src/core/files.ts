import { readFileSync } from "node:fs";

/** A text file that a person wrote, without its BOM. */
export function readText(path: string): string {
  const bytes = readFileSync(path);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`the file ${path} is not UTF-8. Save it as UTF-8`);
  }
}
