import { readFileSync } from "node:fs";
import process from "node:process";
import type { Command } from "commander";
import type { Hono } from "hono";
import type { Instance } from "../admin/instance.ts";
import { trafficRecorder } from "../admin/traffic.ts";
import { createBrokers } from "../config/flows.ts";
import { ConfigError, databaseUrl, loadSettings, type Settings } from "../config/settings.ts";
import { byDeadline } from "../core/deadlines.ts";
import { grouped } from "../core/grouped.ts";
import { log, logRepeating, setLogLevel } from "../core/log.ts";
import { pause, repeat } from "../core/loop.ts";
import { type Address, formatAddress, listen, type Listener, RUNTIME } from "../core/runtime.ts";
import { Slots } from "../core/slots.ts";
import { errorText } from "../core/text.ts";
import { VERSION } from "../core/version.ts";
import { Engine } from "../dispatch/engine.ts";
import { runRetryLoop } from "../dispatch/retry_loop.ts";
import { ingress } from "../ingress/app.ts";
import { LedgerSetupError } from "../ledger/connect.ts";
import { Ledger } from "../ledger/ledger.ts";
import { pruneQuotas } from "../ledger/quotas.ts";
import { runRetention } from "../recovery/retention.ts";
import { examples } from "./output.ts";
import { flowsToServe, reloadFlows } from "./reload.ts";

const BROKER_WAIT_MS = 1000;
const POSTGRES_RETRY_MS = 250;
const QUOTA_PRUNE_MS = 60_000;
/** What is still running after this is left in the ledger, for another instance. */
const DRAIN_TIMEOUT_MS = 20_000;
const LISTENER_CLOSE_MS = 1000;

export function serveCommand(program: Command): void {
  program.command("serve")
    .description("receive webhooks, retry what failed, and serve the admin listener")
    .addHelpText("after", examples("DATABASE_URL=postgres://hookjet@localhost/hookjet hookjet serve"))
    .action(serve);
}

async function serve(): Promise<void> {
  const settings = loadSettings();
  setLogLevel(settings.HOOKJET_LOG_LEVEL);
  const url = databaseUrl(settings);
  const brokers = createBrokers(settings);
  const engine = new Engine(new Ledger(url), brokers, await flowsToServe(settings, brokers));
  const instance: Instance = {
    engine,
    settings,
    requests: new Slots(settings.HOOKJET_MAX_CONCURRENT),
    phase: "starting",
  };

  const told = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => told.abort());
  const reload = grouped(async (): Promise<void[]> => [await reloadFlows(engine)]);
  process.on("SIGHUP", () => void reload(undefined));
  // Every hold is released in a finally, and the ledger has the rest, so one stray promise need not end all requests.
  process.on(
    "unhandledRejection",
    (error) => logRepeating("bug", "error", "unhandled rejection", { error: errorText(error) }),
  );

  log("info", "starting", { version: VERSION, runtime: RUNTIME, flows: [...engine.flows.keys()] });
  // Loaded here, so that other commands do not wait for the console and OpenTelemetry.
  const { adminApp } = await import("../admin/app.ts");
  const { app, unanswered } = ingress(instance);
  const listeners = [
    open("ingress", settings.HOOKJET_LISTEN, app, settings),
    open("admin", settings.HOOKJET_ADMIN_LISTEN, adminApp(instance, told.signal)),
  ];

  await Promise.all([engine.prepare(BROKER_WAIT_MS), openLedger(engine.ledger, told.signal)]);
  const stop = new AbortController();
  const traffic = trafficRecorder(engine.ledger.db);
  let background: Promise<unknown> | undefined;
  if (!told.signal.aborted) {
    instance.phase = "serving";
    log("info", "ready");
    background = Promise.all([runBackground(instance, stop.signal), traffic.run(stop.signal)]);
    await new Promise((resolve) => told.signal.addEventListener("abort", resolve));
    instance.phase = "leaving";
    log("info", "stopping", { drainDelayMs: settings.HOOKJET_DRAIN_DELAY });
    await pause(settings.HOOKJET_DRAIN_DELAY);
  }

  instance.phase = "draining";
  stop.abort();
  const deadline = performance.now() + DRAIN_TIMEOUT_MS;
  await byDeadline(Promise.resolve(background), deadline, () => {});
  // Before the listeners close, since Deno cannot read a body after that.
  while (unanswered() + engine.ledger.locks.count > 0 && performance.now() < deadline) await pause(5);
  const closed = Promise.all(listeners.map((listener) => listener.close()));
  await byDeadline(closed, performance.now() + LISTENER_CLOSE_MS, () => []);
  if (background) await traffic.finish();
  await engine.close();
  log("info", "stopped");
}

function runBackground({ engine, settings }: Instance, signal: AbortSignal): Promise<unknown> {
  return Promise.all([
    settings.HOOKJET_RETRY_LOOP && runRetryLoop(engine, signal),
    runRetention(
      engine.ledger.db,
      { keepBodiesMs: settings.HOOKJET_KEEP_BODIES, keepKeysMs: settings.HOOKJET_KEEP_KEYS },
      signal,
    ),
    repeat("pruning quotas", QUOTA_PRUNE_MS, signal, () => pruneQuotas(engine.ledger.db)),
  ]);
}

function open(name: string, address: Address, app: Hono, tlsFrom?: Settings): Listener {
  const { HOOKJET_TLS_CERT: cert, HOOKJET_TLS_KEY: key } = tlsFrom ?? {};
  try {
    const tls = cert && key
      ? { cert: readFileSync(cert, "utf8"), key: readFileSync(key, "utf8") }
      : undefined;
    const listener = listen(address, (request) => app.fetch(request), tls);
    log("info", "listening", { listener: name, address: listener.address, tls: tls && true });
    return listener;
  } catch (error) {
    throw new ConfigError(
      `Cannot open the ${name} listener on ${formatAddress(address)}: ${errorText(error)}`,
    );
  }
}

/** Waits for Postgres for as long as it takes, but throws on a fault that waiting cannot mend. */
async function openLedger(ledger: Ledger, signal: AbortSignal): Promise<void> {
  let lastError: string | undefined;
  while (!signal.aborted) {
    try {
      return await ledger.open({ migrate: true });
    } catch (thrown) {
      if (thrown instanceof LedgerSetupError) throw thrown;
      const error = errorText(thrown);
      if (error !== lastError) log("warn", "cannot use Postgres yet; still trying", { error });
      lastError = error;
      await pause(POSTGRES_RETRY_MS, signal);
    }
  }
}
