import { resolve } from "node:path";
import * as v from "valibot";
import { readText } from "./files.ts";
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
    if ("env" in ref) return present(env[ref.env], unset(ref.env));
    const folder = "file" in ref ? directory : present(
      env.CREDENTIALS_DIRECTORY,
      `the credential ${ref.credential} is available only inside the systemd service`,
    );
    const path = resolve(folder, "file" in ref ? ref.file : ref.credential);
    return present(readText(path), `the file ${path} is empty`);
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

// What does not look like a variable's name may be the secret, pasted in its place.
function unset(name: string): string {
  return /^[A-Z][A-Z\d_]*$/.test(name)
    ? `the variable ${name} is not set`
    : "the variable that `env` names is not set. It takes a variable's name, not the secret itself";
}

function present(text: string | undefined, problem: string): string {
  // trim() drops the final newline that editors add.
  const value = text?.trim();
  if (!value) throw new Error(problem);
  return value;
}
