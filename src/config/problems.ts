import type * as v from "valibot";
import { printable, suggest } from "../core/text.ts";
import type { WarningName } from "./flow_schema.ts";

export type KeyPath = (string | number)[];

/** Something to say about a place in a flow. */
export interface Finding {
  path: KeyPath;
  message: string;
  /** An error stops the flow from loading. A note concerns this machine, such as a secret that is not here. */
  severity?: "error" | "warning" | "note";
  warning?: WarningName;
}

export interface Problem {
  file: string;
  line?: number;
  severity: NonNullable<Finding["severity"]>;
  warning?: WarningName;
  message: string;
}

export function formatProblem({ file, line, severity, warning, message }: Problem): string {
  const label = severity === "error" ? "" : `${severity}${warning ? ` (${warning})` : ""}: `;
  return printable(`${file}${line ? `:${line}` : ""}: ${label}${message}`);
}

const TYPE_WORDS: Record<string, string> = {
  string: "text",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  record: "keys and values",
  strict_object: "keys and values",
  object: "keys and values",
  variant: "keys and values",
  integer: "a whole number",
};

/** Words for Valibot's issues where a schema has none of its own. No value is quoted: it may be a secret. */
export function defaultMessage(issue: v.BaseIssue<unknown>): string {
  const { type, input, requirement, expected } = issue;
  if (type === "picklist") {
    const options = expected!.replace(/[()"]/g, "").split(" | ");
    return `expected another value. ${suggest(String(input), options)}`;
  }
  if (type === "min_value") return `expected ${requirement} or more`;
  if (type === "max_value") return `expected ${requirement} or less`;
  return `expected ${TYPE_WORDS[type] ?? expected ?? "another value"}`;
}

/** Turns Valibot's issues into findings. `keysAt` gives the keys that a record at a path may have. */
export function findingsOf(
  issues: readonly v.BaseIssue<unknown>[],
  keysAt: (path: KeyPath) => string[],
  base: KeyPath = [],
): Finding[] {
  return issues.flatMap((issue): Finding[] => {
    const path = [...base, ...issue.path?.map(({ key }) => key as string | number) ?? []];
    // A union's member that failed only further down is the one that was meant.
    const deeper = issue.issues?.filter((inner) => inner.path && !isAboutSecret(issue));
    if (deeper?.length) return findingsOf(deeper, keysAt, path);

    const parent = path.slice(0, -1);
    const within = parent.length > 0 ? ` in ${dotted(parent)}` : "";
    if (issue.type.endsWith("object") && issue.path?.at(-1)?.origin === "key") {
      const key = String(path.at(-1));
      if (issue.expected !== "never") {
        return [{ path: parent, message: `the key "${key}" is missing${within}. Add it` }];
      }
      // Valibot stops at a record's first unknown key.
      const known = keysAt(parent);
      return Object.keys(issue.path.at(-1)!.input as object).filter((name) => !known.includes(name)).map((
        name,
      ) => ({
        path: [...parent, name],
        message: `unknown key "${name}"${within}. ${suggest(name, known)}`.trim(),
      }));
    }
    const named = path.length === 0 || issue.message.startsWith("unknown ");
    return [{ path, message: named ? issue.message : `${dotted(path)}: ${issue.message}` }];
  });
}

// A secret's forms are all records, so no one of them is "the one that was meant".
function isAboutSecret(issue: v.BaseIssue<unknown>): boolean {
  return issue.message.includes("{ env: ");
}

function dotted(path: KeyPath): string {
  return path.map((key) => typeof key === "number" ? `[${key}]` : `.${key}`).join("").replace(/^\./, "");
}

interface Node {
  entries?: Record<string, Node>;
  wrapped?: Node;
  item?: Node;
  options?: unknown[];
}

/** The keys that `schema` allows in the record at `path`. */
export function keysIn(schema: unknown, path: KeyPath): string[] {
  const { entries, wrapped, item, options } = (schema ?? {}) as Node;
  if (wrapped) return keysIn(wrapped, path);
  if (options) return [...new Set(options.flatMap((option) => keysIn(option, path)))];
  const [key, ...rest] = path;
  if (key === undefined) return Object.keys(entries ?? {});
  return entries || item ? keysIn(item ?? entries![key], rest) : [];
}
