import { Buffer } from "node:buffer";
import { html } from "hono/html";
import { formatBytes, printable } from "../../core/text.ts";
import { code, type Content, facts, type Html } from "./parts.ts";

const MAX_SHOWN_BYTES = 256 * 1024;
const MAX_INDENT = 24;
/** An empty pair, a string with the colon that makes it a key, punctuation, or a bare value. */
const JSON_TOKEN = /\{\s*\}|\[\s*\]|"(?:[^"\\]|\\.)*"(?:\s*:)?|[{}[\],]|[^\s{}[\],]+/g;

export function headerList(headers: Record<string, string>): Html {
  return facts(Object.entries(headers).map(([name, value]) => [printable(name), code(printable(value))]));
}

/** A body as text, with invisible characters spelled out. `sizeBytes` is the length of the whole. */
export function bodyText(body: Uint8Array, sizeBytes = body.length): Content {
  const shown = body.subarray(0, MAX_SHOWN_BYTES);
  const text = Buffer.from(shown).toString();
  const content = isJson(text)
    ? indented(text)
    : text.split(/(\r?\n|\t)/).map((part, index) => index % 2 ? part : printable(part));
  return [
    shown.length > 0 && html`<pre class="body" tabindex="0">${content}</pre>`,
    shown.length < sizeBytes &&
    html`<p class="aside">Showing ${formatBytes(shown.length)} of ${formatBytes(sizeBytes)}.</p>`,
  ];
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Moves only white space. Parsing and printing would round long numbers and drop repeated keys. */
function indented(json: string): Content[] {
  let depth = 0;
  const newLine = (): string => `\n${"  ".repeat(Math.min(depth, MAX_INDENT))}`;
  return json.match(JSON_TOKEN)!.map((token) => {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if (/^[{[,]$/.test(token)) return token + newLine();
    if (/^[}\]]$/.test(token)) return newLine() + token;
    if (/^[{[]/.test(token)) return token.replace(/\s/g, "");
    if (token.endsWith(":")) return `${printable(token.slice(0, -1).trimEnd())}: `;
    return html`<span class="${token.startsWith('"') ? "string" : "value"}">${printable(token)}</span>`;
  });
}
