import { parse } from "yaml";
import { readText } from "../core/files.ts";
import { printable } from "../core/text.ts";

/** Undefined if the payload is valid; otherwise the failing path and the rule that it breaks. */
export type PayloadCheck = (value: unknown) => string | undefined;

const MAX_PATH_LENGTH = 200;

/** Compiles a JSON Schema file, in JSON or YAML: draft 2020-12, or 2019-09 or 07 if its `$schema` says so. */
export async function loadPayloadSchema(path: string): Promise<PayloadCheck> {
  const schema = parse(readText(path));
  const draft = String(schema?.$schema);
  // Imported only here, so that flows with no schema do not wait for Ajv at start.
  const Ajv = draft.includes("draft-07")
    ? (await import("ajv")).Ajv
    : draft.includes("2019-09")
    ? (await import("ajv/dist/2019.js")).Ajv2019
    : (await import("ajv/dist/2020.js")).Ajv2020;
  // A misspelt keyword stays an error, since it would check nothing.
  const ajv = new Ajv({ strictTypes: false, strictTuples: false, ownProperties: true, logger: false });
  (await import("ajv-formats")).default.default(ajv);
  if (schema?.$async) throw new Error("$async schemas are not supported");
  const validate = ajv.compile(schema);

  return function checkPayload(value: unknown): string | undefined {
    if (validate(value)) return undefined;
    const { instancePath, message, params } = validate.errors!.at(-1)!;
    const property = params.missingProperty ?? params.additionalProperty;
    const at = property === undefined ? instancePath || "/" : `${instancePath}/${property}`;
    return printable(`${at.slice(0, MAX_PATH_LENGTH)}: ${message}`);
  };
}
