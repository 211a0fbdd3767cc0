import { readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import type { Environment } from "../core/secret.ts";
import { errorText } from "../core/text.ts";
import { Brokers } from "../destinations/brokers.ts";
import type { Flow } from "./flow.ts";
import { loadFlowFile } from "./flow_file.ts";
import { NAME, NAME_RULE } from "./flow_schema.ts";
import { formatProblem, type Problem } from "./problems.ts";
import { ConfigError, type Settings } from "./settings.ts";

const EXTENSION = /\.ya?ml$/i;
/** Hidden files, and editors' lock and autosave files. Their backups end in something else. */
const LEFTOVER = /^[.#~]/;

export type Flows = ReadonlyMap<string, Flow>;

export function createBrokers(settings: Settings): Brokers {
  const { NATS_URL: urls, NATS_CREDS: creds, NATS_NKEY: nkey, NATS_CA: ca, NATS_CERT: cert, NATS_KEY: key } =
    settings;
  return new Brokers({ urls, creds, nkey, ca, cert, key });
}

/** Reads the flows in a folder, or one file, and reports every problem. It connects to nothing. */
export async function readFlows(
  location: string,
  env: Environment,
  brokers: Brokers,
): Promise<{ flows: Flows; problems: Problem[] }> {
  const flows = new Map<string, Flow>();
  const problems: Problem[] = [];
  const refuse = (file: string, message: string): void =>
    void problems.push({ file, severity: "error", message });
  const files = new Map<string, string>();

  try {
    const found = statSync(location).isDirectory()
      ? readdirSync(location).filter((name) => EXTENSION.test(name) && !LEFTOVER.test(name)).sort()
        .map((name) => join(location, name))
      : [location];
    if (found.length === 0) {
      refuse(location, "there is no .yaml or .yml file here. `hookjet init PROVIDER` writes one");
    }
    for (const file of found) {
      const name = basename(file).replace(EXTENSION, "");
      if (!NAME.test(name)) {
        refuse(
          file,
          `a flow is named after its file, in ${NAME_RULE}. Rename the file, or remove it if it is a stray copy`,
        );
      } else if (files.has(name)) {
        refuse(file, `${files.get(name)} is the flow "${name}" already. Remove one of the two`);
      } else files.set(name, file);
    }
  } catch (error) {
    refuse(location, `cannot read flows (${errorText(error)}). Set HOOKJET_FLOWS to their folder`);
  }

  for (const [name, file] of files) {
    const { flow, problems: found } = await loadFlowFile(file, name, env, brokers);
    problems.push(...found);
    if (!flow) continue;
    const rival = [...flows.values()].find(({ path }) => path === flow.path);
    if (rival) {
      refuse(file, `the flow "${rival.name}" has the path ${flow.path || "/"} already. Give each its own`);
    } else flows.set(name, flow);
  }
  return { flows, problems };
}

/** The configured flows, with their warnings and notes. Throws a ConfigError if any has an error. */
export async function loadFlows(
  settings: Settings,
  brokers: Brokers,
): Promise<{ flows: Flows; problems: Problem[] }> {
  const loaded = await readFlows(settings.HOOKJET_FLOWS, settings.env, brokers);
  const errors = loaded.problems.filter(({ severity }) => severity === "error");
  if (errors.length > 0) throw new ConfigError(errors.map(formatProblem).join("\n"));
  return loaded;
}
