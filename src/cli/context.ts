import type { Flow } from "../config/flow.ts";
import { createBrokers, type Flows, loadFlows } from "../config/flows.ts";
import { databaseUrl, loadSettings, type Settings } from "../config/settings.ts";
import { setLogLevel } from "../core/log.ts";
import { errorText, suggest } from "../core/text.ts";
import { Engine } from "../dispatch/engine.ts";
import { LedgerSetupError } from "../ledger/connect.ts";
import { Ledger } from "../ledger/ledger.ts";
import { UsageError } from "./output.ts";

/** Runs `work` on an open ledger, and closes it afterwards. */
export async function withLedger<T>(work: (ledger: Ledger, settings: Settings) => Promise<T>): Promise<T> {
  const settings = loadSettings();
  setLogLevel("warn");
  const ledger = new Ledger(databaseUrl(settings));
  try {
    await explainingPostgres(() => ledger.open({ migrate: false }));
    return await work(ledger, settings);
  } finally {
    await ledger.close();
  }
}

/** Like `withLedger`, with the flows too. Call `engine.prepare()` before delivering, to connect to the brokers. */
export function withEngine<T>(work: (engine: Engine, settings: Settings) => Promise<T>): Promise<T> {
  return withLedger(async (ledger, settings) => {
    const brokers = createBrokers(settings);
    try {
      const { flows } = await loadFlows(settings, brokers);
      return await work(new Engine(ledger, brokers, flows), settings);
    } finally {
      await brokers.close();
    }
  });
}

export async function explainingPostgres<T>(connect: () => Promise<T>): Promise<T> {
  try {
    return await connect();
  } catch (error) {
    if (error instanceof LedgerSetupError) throw error;
    throw new Error(
      `Cannot use Postgres: ${errorText(error)}. Check DATABASE_URL, and that the server is up.`,
    );
  }
}

export function flowNamed(flows: Flows, name: string): Flow {
  const flow = flows.get(name);
  if (!flow) throw new UsageError(`There is no flow "${name}". ${suggest(name, [...flows.keys()])}`);
  return flow;
}
