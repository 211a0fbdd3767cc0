import { createBrokers, readFlows } from "../../config/flows.ts";
import type { Settings } from "../../config/settings.ts";
import type { Check } from "./check.ts";
import { checkFlows, checkRabbits } from "./flows.ts";
import { checkConnection } from "./hookdeck.ts";
import { checkNats } from "./nats.ts";
import { checkPostgres } from "./postgres.ts";
import { retryableStatuses, type RetryRule, retryRule } from "./retry_rule.ts";

export interface Diagnosis {
  checks: Check[];
  /** The rule that a Hookdeck connection needs, if Hookdeck delivers to any flow. */
  retryRule?: RetryRule;
}

/** Runs every check that it can, whatever the others find. It changes nothing. */
export async function diagnose(
  settings: Settings,
  hookdeck: { baseUrl: string; connections: readonly string[] },
): Promise<Diagnosis> {
  const brokers = createBrokers(settings);
  try {
    const { flows, problems } = await readFlows(settings.HOOKJET_FLOWS, settings.env, brokers);
    const viaHookdeck = [...flows.values()].filter(({ sender }) => sender.hookdeck);
    const statuses = retryableStatuses(viaHookdeck);
    const access = { baseUrl: hookdeck.baseUrl, apiKey: settings.env.HOOKDECK_API_KEY };
    const checks = await Promise.all([
      checkFlows(flows, problems),
      // The backlog of a flow that only failed to load must not be offered for dismissal.
      checkPostgres(
        settings.DATABASE_URL,
        problems.some(({ severity }) => severity === "error") ? undefined : flows,
      ),
      checkNats(brokers.nats, flows),
      checkRabbits(flows),
      ...hookdeck.connections.map((id) => checkConnection(access, id, statuses)),
    ]);
    const needsRule = viaHookdeck.length + hookdeck.connections.length > 0;
    return { checks: checks.flat(), retryRule: needsRule ? retryRule(statuses) : undefined };
  } finally {
    await brokers.close();
  }
}
