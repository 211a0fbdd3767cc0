import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import * as v from "valibot";
import { errorText } from "./text.ts";

// The hint never quotes what it was given, which may be the secret itself.
const HINT =
  "expected { env: NAME }, { file: PATH } or { credential: NAME }; a flow never holds the secret itself";
const name = v.pipe(v.string(HINT), v.nonEmpty(HINT));

export const secretSchema = v.union([
  v.strictObject({ env: name }, HINT),
  v.strictObject({ file: name }, HINT),
  v.strictObject({ credential: name }, HINT),
], HINT);

/** One secret, or several during a rotation. */
export const secretsSchema = v.union([secretSchema, v.pipe(v.array(secretSchema), v.nonEmpty(HINT))], HINT);

export type SecretRef = v.InferOutput<typeof secretSchema>;
export type Environment = Readonly<Record<string, string | undefined>>;

export interface Secrets {
  values: string[];
  /** Why each of the others could not be read. For operators, not for senders. */
  problems: string[];
}

export type SecretReader = (refs: SecretRef | readonly SecretRef[]) => Secrets;

/** Reads secrets from `env`, from files relative to `directory`, and from systemd's credentials. */
export function secretReader(env: Environment, directory: string): SecretReader {
  function read(ref: SecretRef): string {
    if ("env" in ref) return present(env[ref.env], `the variable ${ref.env} is not set`);
    const folder = "file" in ref ? directory : present(
      env.CREDENTIALS_DIRECTORY,
      `the credential ${ref.credential} is available only inside the systemd service`,
    );
    const path = resolve(folder, "file" in ref ? ref.file : ref.credential);
    return present(readFileSync(path, "utf8"), `the file ${path} is empty`);
  }

  return function readSecrets(refs: SecretRef | readonly SecretRef[]): Secrets {
    const secrets: Secrets = { values: [], problems: [] };
    for (const ref of [refs].flat()) {
      try {
        secrets.values.push(read(ref));
      } catch (error) {
        secrets.problems.push(errorText(error));
      }
    }
    return secrets;
  };
}

function present(text: string | undefined, problem: string): string {
  // trim() also drops a BOM and the final newline that editors add.
  const value = text?.trim();
  if (!value) throw new Error(problem);
  return value;
}
