import { type Flows, loadFlows } from "../config/flows.ts";
import { formatProblem } from "../config/problems.ts";
import { ConfigError, loadSettings, type Settings } from "../config/settings.ts";
import { log } from "../core/log.ts";
import { metrics } from "../core/metrics.ts";
import { errorText } from "../core/text.ts";
import type { Brokers } from "../destinations/brokers.ts";
import type { Engine } from "../dispatch/engine.ts";

/** The flows to serve. Their warnings go to the log. */
export async function flowsToServe(settings: Settings, brokers: Brokers): Promise<Flows> {
  const { flows, problems } = await loadFlows(settings, brokers);
  for (const problem of problems) log("warn", "flow warning", { problem: formatProblem(problem) });
  return flows;
}

/** Reads flows and their secrets again. Other settings stay as they were at start. */
export async function reloadFlows(engine: Engine): Promise<void> {
  try {
    const flows = await flowsToServe(loadSettings(), engine.brokers);
    checkSecretsRemain(engine.flows, flows);
    engine.flows = flows;
    metrics.reloadSucceeded = true;
    await engine.prepare();
    log("info", "reloaded", { flows: [...flows.keys()] });
  } catch (error) {
    metrics.reloadSucceeded = false;
    log("error", "reload failed; the old configuration stays", { error: errorText(error) });
  }
}

/** A secret file that is unreadable or half written would turn a working flow into one that refuses everything. */
function checkSecretsRemain(before: Flows, after: Flows): void {
  const faults = [...after.values()]
    .filter(({ name, sender }) => sender.lacksSecret && before.get(name)?.sender.lacksSecret === false)
    .map(({ name, sender }) => `the flow ${name} would have no secret: ${sender.secretProblems.join("; ")}`);
  if (faults.length > 0) throw new ConfigError(faults.join("\n"));
}
