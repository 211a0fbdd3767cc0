import * as v from "valibot";
import { suggest } from "../core/text.ts";
import { headerProblem } from "./headers.ts";
import { throughHookdeck } from "./hookdeck.ts";
import { parseChoices } from "./identity.ts";
import { optionsSchema, type ReadOptions, type SourceOptions } from "./options.ts";
import type { Guide, Provider } from "./provider.ts";
import { PRESETS, type ProviderName, PROVIDERS } from "./providers/mod.ts";
import type { Selector } from "./selector.ts";

export const sourceSchema = v.strictObject({
  provider: v.picklist(
    PROVIDERS,
    ({ input }) => `unknown provider ${JSON.stringify(input)}. ${suggest(String(input), PROVIDERS)}`,
  ),
  ...optionsSchema.entries,
});

export type SourceConfig = v.InferOutput<typeof sourceSchema>;

export interface SourceProblem {
  /** From the flow's root. */
  path: (string | number)[];
  message: string;
}

const BATCH_PATH = /^[^.?\s]+(?:\.[^.?\s]+)*$/;

export function usesHookdeck(source: SourceConfig): boolean {
  return source.provider === "hookdeck" || source.via === "hookdeck";
}

/** The rules that hold for this source's requests. */
export function providerOf(source: SourceConfig): Provider {
  const preset = PRESETS[source.provider];
  return usesHookdeck(source) ? throughHookdeck(preset, source) : preset;
}

export function providerGuide(name: ProviderName): Guide {
  return { source: {}, punishesFailures: false, ...PRESETS[name].guide };
}

/** The mistakes that no single field shows. */
export function sourceProblems(source: SourceConfig, options: ReadOptions): SourceProblem[] {
  return [...optionProblems(source), ...readingProblems(source, options)];
}

function* optionProblems(source: SourceConfig): Generator<SourceProblem> {
  if (source.via && PRESETS[source.provider].generic) {
    const message = "via is for a named provider behind Hookdeck. Use provider: hookdeck, without via";
    return yield { path: ["source", "via"], message };
  }
  const provider = providerOf(source);
  const who = `provider ${source.provider}${source.via ? " via hookdeck" : ""}`;
  const secretLabel = PRESETS[source.via ?? source.provider].guide.secretLabel;
  const needs = {
    ...provider.scheme && { secret: `{ env: NAME } for its ${secretLabel}` },
    ...provider.needs,
  };
  const known = new Set(["provider", "via", "body", "type", ...Object.keys(needs), ...provider.takes ?? []]);

  for (const [name, what] of Object.entries(needs)) {
    if (source[name as keyof SourceOptions] !== undefined) continue;
    yield { path: ["source"], message: `${who} needs source.${name}: ${what}` };
  }
  for (const [name, value] of Object.entries(source)) {
    if (value === undefined || known.has(name)) continue;
    yield { path: ["source", name], message: `${who} does not use ${name}. Remove it` };
  }
  for (const [name, message] of provider.problems?.(source) ?? []) yield { path: ["source", name], message };
}

function* readingProblems(source: SourceConfig, options: ReadOptions): Generator<SourceProblem> {
  const raw = source.body === "raw";

  function* check(selector: Selector, path: SourceProblem["path"]): Generator<SourceProblem> {
    const message = selector.header && headerProblem(selector.header, source.header);
    if (message) yield { path, message };
    if (raw && selector.path) {
      yield {
        path,
        message: `${selector.text} cannot be read, because source.body: raw leaves the body unparsed`,
      };
    }
  }

  if (source.type) yield* check(source.type, ["source", "type"]);
  for (const [index, part] of options.key?.entries() ?? []) {
    yield* check(part, ["replay_guard", "key", index]);
  }
  if (options.key?.length === 0) {
    yield { path: ["replay_guard", "key"], message: "expected at least one part" };
  }
  for (const [index, name] of options.forwardHeaders?.entries() ?? []) {
    const message = headerProblem(name, source.header);
    if (message) yield { path: ["forward_headers", index], message };
  }

  const provider = providerOf(source);
  const idNeedsParsing = !provider.idIsOptional &&
    parseChoices(provider.key).every((key) => key.some(({ path }) => path));
  if (raw && !options.key && idNeedsParsing) {
    const message = `${source.provider}'s event id is in the body, which raw leaves unparsed. ` +
      "Remove this, or set replay_guard.key";
    yield { path: ["source", "body"], message };
  }
  if (!options.batch) return;
  if (raw) {
    yield {
      path: ["batch"],
      message: "a batch cannot be split, because source.body: raw leaves it unparsed",
    };
  }
  if (options.batch.path !== undefined && !BATCH_PATH.test(options.batch.path)) {
    yield { path: ["batch", "path"], message: "expected the path to an array, such as body.events" };
  }
}
