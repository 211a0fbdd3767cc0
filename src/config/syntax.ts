import { type Document, type LineCounter, visit, type YAMLError } from "yaml";

const QUOTE_IT = 'Put a value that has { } or starts with * in quotes, as in "webhooks.{type}"';
const NO_BREAK_SPACE =
  "this line has a no-break space, as text copied from a web page can. Use a plain space";

const MESSAGES: Record<string, string> = {
  MULTIPLE_DOCS: "a file holds one flow. Put what follows --- in a file of its own",
  TAB_AS_INDENT: "YAML does not allow tabs for indentation. Use spaces",
  DUPLICATE_KEY: "this key is given twice. Remove one",
};

/** What keeps a file from being YAML: the first fault of each line, since the others follow from it. */
export function syntaxFaults(
  text: string,
  document: Document,
  lines: LineCounter,
): { line: number; message: string }[] {
  const faults = new Map<number, string>();
  function add(offset: number, message: string): void {
    const { line } = lines.linePos(offset);
    const pasted = text.slice(lines.lineStarts[line - 1], lines.lineStarts[line]).includes("\u00a0");
    if (!faults.has(line)) faults.set(line, pasted ? NO_BREAK_SPACE : message);
  }

  for (const error of document.errors) add(error.pos[0], MESSAGES[error.code] ?? describe(error));
  visit(document, {
    Alias(_key, alias): void {
      if (!alias.resolve(document)) {
        add(alias.range![0], `* refers to an anchor, and there is none. ${QUOTE_IT}`);
      }
    },
  });
  return [...faults].sort(([a], [b]) => a - b).map(([line, message]) => ({ line, message }));
}

function describe({ code, message }: YAMLError): string {
  // After a colon the parser quotes the file, which may hold a secret.
  const cause = `not valid YAML: ${message.split(": ")[0]}`;
  return code === "UNEXPECTED_TOKEN" ? `${cause}. ${QUOTE_IT}` : cause;
}
