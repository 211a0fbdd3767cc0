import { MAX_BATCH_CHILDREN } from "../core/limits.ts";
import type { FixedReply } from "../core/outcomes.ts";
import { checkContent, isForm, malformed, parseInto } from "./body.ts";
import { createIdentifier, INDEX_HEADER } from "./identity.ts";
import { elementsOf, textAt } from "./json.ts";
import type { ReadOptions, SourceOptions } from "./options.ts";
import type { Provider } from "./provider.ts";
import { batchSteps, valueAt } from "./selector.ts";
import type { Contents, Incoming, Reading, Sender, Unreadable, View } from "./sender.ts";

type Reader = Pick<Sender, "splits" | "identityHeaders" | "checkContent" | "read" | "readChild">;

const encoder = new TextEncoder();

/** Where a flow's array of events lies, or undefined if it does not split. */
export function splitPath(
  provider: Provider,
  source: SourceOptions,
  { batch }: ReadOptions,
): string[] | undefined {
  if (batch === false || source.body === "raw") return undefined;
  return batch || provider.splits ? batchSteps(batch?.path) : undefined;
}

/** Turns verified requests into events. */
export function createReader(
  provider: Provider,
  source: SourceOptions,
  options: ReadOptions,
  handshake: (view: View, request: Incoming) => FixedReply | undefined,
): Reader {
  const raw = source.body === "raw";
  const identifier = createIdentifier(provider, source, options);
  const path = splitPath(provider, source, options);
  const takesSingles = !path || (provider.splits && path.length === 0);
  const notAnArray = malformed(
    `${["body", ...path ?? []].join(".")} is not a JSON array, which this flow's batch expects. ` +
      "Send one, or correct batch.path.",
  );

  function parse(view: View): Unreadable | undefined {
    return checkContent(view.headers, raw) ?? (raw ? undefined : parseInto(view, provider.jsonField));
  }

  function identified(view: View, isChild: boolean): Reading {
    const result = identifier.identify(view, isChild);
    return "key" in result ? { view, identity: result } : { view, refusal: result };
  }

  function refused(view: View, refusal: Unreadable, isChild: boolean): Reading {
    return { view, refusal, identity: identifier.identifyUnparsed(view, isChild) };
  }

  function split(parent: View, values: unknown[], path: string[]): Contents {
    if (values.length > MAX_BATCH_CHILDREN) {
      const message = `The batch has ${values.length} events, and the limit is ${MAX_BATCH_CHILDREN}.`;
      return { kind: "too_large", message: `${message} Send smaller batches.` };
    }
    const children = elementsOf(textAt(parent.json!, path)!).map((json, index) => {
      const headers = {
        get: (name: string) => name === INDEX_HEADER ? `${index}` : parent.headers.get(name),
      };
      // The text was decoded strictly, so encoding it gives back the very bytes that arrived.
      return identified({ headers, body: encoder.encode(json), value: values[index], json }, true);
    });
    return { kind: "batch", children };
  }

  return {
    splits: path !== undefined,
    identityHeaders: [
      ...new Set([
        "content-type",
        "content-encoding",
        ...identifier.headers,
        ...provider.forward ?? [],
        ...path ? [INDEX_HEADER] : [],
      ]),
    ],
    checkContent: (headers: Incoming["headers"]) => checkContent(headers, raw),
    read(request: Incoming): Contents {
      const view = viewOf(request);
      const refusal = parse(view);
      if (refusal) return { kind: "single", event: refused(view, refusal, false) };
      const reply = handshake(view, request);
      if (reply) return { kind: "handshake", reply };
      // A form's children would be no slice of its bytes.
      const values = path && !isForm(view.headers) && valueAt(view.value, path);
      if (Array.isArray(values)) return split(view, values, path!);
      return {
        kind: "single",
        event: takesSingles ? identified(view, false) : refused(view, notAnArray, false),
      };
    },
    readChild(request: Incoming): Reading {
      const view = viewOf(request);
      const refusal = parse(view);
      return refusal ? refused(view, refusal, true) : identified(view, true);
    },
  };
}

function viewOf({ headers, body }: Incoming): View {
  return { headers, body, value: undefined, json: undefined };
}
