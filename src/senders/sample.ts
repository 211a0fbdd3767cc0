import { decode, FORM_TYPE, JSON_TYPE } from "./body.ts";
import type { ReadOptions, SourceOptions } from "./options.ts";
import type { Provider } from "./provider.ts";
import { splitPath } from "./reader.ts";
import type { Selector } from "./selector.ts";
import type { Sender, Signed } from "./sender.ts";

const LOOKS_LIKE_FORM = /^[\w.%+[\]-]+=/;

/** An unsigned request that this flow will read as the event asked for. */
export function sampleRequest(
  provider: Provider,
  source: SourceOptions,
  options: ReadOptions,
  { url, id, type, body }: Parameters<Sender["sign"]>[0],
): Signed {
  const sample = provider.sample({ id, type, nowMs: Date.now() });
  const headers = { ...sample.headers };

  function place({ header, path }: Selector, value: string): void {
    if (header) headers[header] = value;
    else if (path) placeAt(sample.body, path, value);
  }
  for (const selector of options.key ?? []) if (!selector.optional) place(selector, id);
  if (options.key?.every(({ optional }) => optional)) place(options.key.at(-1)!, id);
  if (source.type) place(source.type, type ?? "test");

  if (body) return { url, body, headers: { "content-type": guessType(body, source), ...headers } };
  const path = splitPath(provider, source, options);
  const form = sample.form && !path;
  const value = path?.reduceRight<unknown>((inner, step) => ({ [step]: inner }), [sample.body]) ??
    sample.body;
  const text = form ? String(new URLSearchParams(value as Record<string, string>)) : JSON.stringify(value);
  headers["content-type"] = form ? FORM_TYPE : JSON_TYPE;
  return { url, headers, body: new TextEncoder().encode(text) };
}

function placeAt(root: Record<string, unknown>, path: readonly string[], value: string): void {
  let parent = root;
  for (const step of path.slice(0, -1)) {
    const child = Object.hasOwn(parent, step) ? parent[step] : undefined;
    if (typeof child !== "object" || child === null) {
      Object.defineProperty(parent, step, {
        value: {},
        enumerable: true,
        writable: true,
        configurable: true,
      });
    }
    parent = parent[step] as Record<string, unknown>;
  }
  parent[path.at(-1)!] = value;
}

function guessType(body: Uint8Array, source: SourceOptions): string {
  const text = decode(body)?.trimStart();
  if (text && LOOKS_LIKE_FORM.test(text)) return FORM_TYPE;
  if (source.body !== "raw" || text?.startsWith("{") || text?.startsWith("[")) return JSON_TYPE;
  if (text === undefined) return "application/octet-stream";
  return text.startsWith("<") ? "application/xml" : "text/plain";
}
