import { dirname, resolve } from "node:path";
import * as v from "valibot";
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import { readText } from "../core/files.ts";
import { type Environment, secretReader } from "../core/secret.ts";
import { errorText } from "../core/text.ts";
import type { Brokers } from "../destinations/brokers.ts";
import { buildFlow, type Flow } from "./flow.ts";
import { flowSchema } from "./flow_schema.ts";
import { loadPayloadSchema, type PayloadCheck } from "./payload_schema.ts";
import { defaultMessage, type Finding, findingsOf, type KeyPath, keysIn, type Problem } from "./problems.ts";
import { flowErrors, flowFindings } from "./rules.ts";
import { syntaxFaults } from "./syntax.ts";

export interface FlowFile {
  /** Undefined if there is an error among the problems. */
  flow?: Flow;
  problems: Problem[];
}

/** Reads one flow, with everything that is wrong with it. */
export async function loadFlowFile(
  file: string,
  name: string,
  env: Environment,
  brokers: Brokers,
): Promise<FlowFile> {
  const lines = new LineCounter();
  let document: Document;
  let data: unknown;
  try {
    // YAML 1.2 ends a line at a lone CR too, and the parser does not.
    const text = readText(file).replace(/\r(?!\n)/g, "\n");
    document = parseDocument(text, { lineCounter: lines, prettyErrors: false, merge: true });
    const faults = syntaxFaults(text, document, lines);
    if (faults.length > 0) {
      return { problems: faults.map((fault) => ({ file, severity: "error", ...fault })) };
    }
    data = document.toJS();
  } catch (error) {
    return { problems: [{ file, severity: "error", message: errorText(error) }] };
  }

  const { flow, findings } = await interpret(data, name, dirname(file), env, brokers);
  const problems = findings.map(({ path, severity = "error", ...rest }): Problem => (
    { file, line: lines.linePos(offsetOf(document, path)).line, severity, ...rest }
  )).sort((a, b) => a.line! - b.line!);
  return { flow: problems.some(({ severity }) => severity === "error") ? undefined : flow, problems };
}

async function interpret(
  data: unknown,
  name: string,
  directory: string,
  env: Environment,
  brokers: Brokers,
): Promise<{ flow?: Flow; findings: Finding[] }> {
  if (data === null || typeof data !== "object" || Array.isArray(data)) {
    const what = data === null ? "the file is empty" : "expected keys and values";
    return { findings: [{ path: [], message: `${what}. A flow needs \`source\` and \`deliver\`` }] };
  }
  const result = v.safeParse(flowSchema, data, { message: defaultMessage, abortPipeEarly: true });
  if (!result.success) return { findings: findingsOf(result.issues, (path) => keysIn(flowSchema, path)) };

  const config = result.output;
  const findings = flowErrors(config);
  let checkPayload: PayloadCheck | undefined;
  try {
    if (config.schema) checkPayload = await loadPayloadSchema(resolve(directory, config.schema));
  } catch (error) {
    findings.push({
      path: ["schema"],
      message: `cannot use the schema ${config.schema}: ${errorText(error).split("\n")[0]}`,
    });
  }
  if (findings.length > 0) return { findings };

  const flow = buildFlow(name, config, { brokers, readSecrets: secretReader(env, directory) }, checkPayload);
  return { flow, findings: flowFindings(flow) };
}

/** Where the deepest key on `path` that the file has begins. */
function offsetOf(document: Document, path: KeyPath): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const key of path) {
    const pair = isMap(node)
      ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === key)
      : undefined;
    const start: unknown = isSeq(node) ? node.items[Number(key)] : pair?.key;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
    node = pair ? pair.value : start;
  }
  return offset;
}
