import { hash, randomUUID } from "node:crypto";
import { crc32 } from "node:zlib";
import { MAX_ID_LENGTH, MAX_LABEL_LENGTH } from "../core/limits.ts";
import { printable } from "../core/text.ts";
import type { ReadOptions, SourceOptions } from "./options.ts";
import type { Choices, Provider } from "./provider.ts";
import { parseSelector, select, type Selector, valueAt } from "./selector.ts";
import type { Identity, Refusal, View } from "./sender.ts";

/** Not a real header: a child's view answers it with the child's place in its batch, so that it is stored. */
export const INDEX_HEADER = "hookjet-batch-index";

type NoId = Refusal<"no_event_id">;
type Parts = (string | undefined)[];

export interface Identifier {
  /** Every header that `identify` reads. */
  headers: string[];
  identify(view: View, isChild: boolean): Identity | NoId;
  /** For a body that could not be parsed: the identity, if it never depended on the parsing. */
  identifyUnparsed(view: View, isChild: boolean): Identity | undefined;
}

export function createIdentifier(
  provider: Provider,
  source: SourceOptions,
  options: ReadOptions,
): Identifier {
  const keys = options.key ? [options.key] : parseChoices(provider.key);
  const types = source.type ? [[source.type]] : parseChoices(provider.type);
  const tenants = parseChoices(provider.tenant);
  const unparsedKeys = keys.filter((key) => key.every(({ path }) => !path));
  const doubted = new Set(
    keys.filter((key) => options.key || !(provider.keyIsTrusted ?? key.every(({ header }) => !header))),
  );
  const idIsOptional = provider.idIsOptional && !options.key;

  function byKey(choices: Selector[][], view: View, isChild: boolean): Identity | NoId | undefined {
    for (const key of choices) {
      const parts = readParts(key, view);
      if (parts === undefined) continue;
      if (!Array.isArray(parts)) return parts;
      let senderId = parts.findLast((part) => part !== undefined)!;
      // Headers name the parent, so alone they would make all its children one event.
      if (isChild && key.every(({ header }, index) => header || parts[index] === undefined)) {
        const place = view.headers.get(INDEX_HEADER) ?? hash("sha256", view.body, "hex");
        parts.push(place);
        senderId += `:${place}`;
      }
      return identity(parts, senderId, view, doubted.has(key));
    }
    return undefined;
  }

  function identity(parts: Parts, senderId: string, view: View, isDoubted: boolean): Identity {
    const specialType = source.type ? undefined : provider.specialType?.(view);
    return {
      // As JSON, parts cannot run together, and a lone surrogate is escaped before UTF-8 can replace it.
      key: JSON.stringify(parts),
      senderId: printable(senderId),
      type: specialType ?? readLabel(types, view),
      tenant: readLabel(tenants, view),
      fingerprint: isDoubted ? fingerprint(view, provider.volatile) : undefined,
    };
  }

  return {
    headers: [keys, types, tenants].flat(2).flatMap(({ header }) => header ?? []),
    identify(view: View, isChild: boolean): Identity | NoId {
      const found = byKey(keys, view, isChild);
      if (found) return found;
      if (!idIsOptional) return missingId(keys[0]!, view);
      // Not a hash of the body: two events can have the same bytes, and merging them would lose one.
      const id = randomUUID();
      return identity([id], id, view, false);
    },
    identifyUnparsed(view: View, isChild: boolean): Identity | undefined {
      const found = byKey(unparsedKeys, view, isChild);
      return found && "key" in found ? found : undefined;
    },
  };
}

export function parseChoices(choices: Choices = []): Selector[][] {
  return choices.map((choice) => choice.map(parseSelector));
}

/** Undefined if a required part is missing, or every part is. */
function readParts(key: readonly Selector[], view: View): Parts | NoId | undefined {
  const parts: Parts = [];
  let found = false;
  for (const selector of key) {
    let part = select(selector, view) || undefined;
    if (part === undefined && !selector.optional) return undefined;
    if (part !== undefined) {
      if (selector.header && part.includes(",")) {
        const values = new Set(part.split(",").map((value) => value.trim()));
        if (values.size > 1 || values.has("")) {
          return noId(`${nameOf(selector)} has more than one value, so the event's id is unclear. Send one.`);
        }
        part = [...values][0]!;
      }
      if (part.length > MAX_ID_LENGTH) {
        return noId(`${nameOf(selector)} is longer than ${MAX_ID_LENGTH} characters, the limit for an id.`);
      }
      found = true;
    }
    parts.push(part);
  }
  return found ? parts : undefined;
}

function missingId(key: readonly Selector[], view: View): NoId {
  const missing = key.find((selector) => !selector.optional && !select(selector, view)) ?? key.at(-1)!;
  return noId(
    `${nameOf(missing)} is missing, empty or not a single value, so the event has no id. ` +
      "Send it, or name another with replay_guard.key.",
  );
}

function noId(message: string): NoId {
  return { outcome: "no_event_id", message };
}

function nameOf({ header, path = [] }: Selector): string {
  return header ? `The ${header} header` : ["body", ...path].join(".");
}

function readLabel(choices: readonly Selector[][], view: View): string | undefined {
  for (const choice of choices) {
    let text = "";
    for (const selector of choice) {
      // A label needs a number's value and not its spelling, which would cost a search of the body.
      const value = selector.path && valueAt(view.value, selector.path);
      const part = Number.isSafeInteger(value) ? String(value) : select(selector, view);
      if (part) text = text ? `${text}.${part}` : part;
      else if (!selector.optional) {
        text = "";
        break;
      }
    }
    if (text) return label(text);
  }
  return undefined;
}

export function label(text: string): string {
  const safe = printable(text.slice(0, MAX_LABEL_LENGTH + 1));
  return safe.length > MAX_LABEL_LENGTH ? safe.slice(0, MAX_LABEL_LENGTH).toWellFormed() : safe;
}

function fingerprint({ body, json }: View, volatile: RegExp | undefined): number {
  return crc32(volatile && json ? json.replace(volatile, "") : body) | 0;
}
