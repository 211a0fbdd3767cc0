// hookjet's own parts in the test's process, for what cannot be arranged from outside.
import * as v from "valibot";
import { buildFlow, type Flow } from "../../src/config/flow.ts";
import { flowSchema } from "../../src/config/flow_schema.ts";
import type { Settings } from "../../src/config/settings.ts";
import { secretReader } from "../../src/core/secret.ts";
import { Slots } from "../../src/core/slots.ts";
import { Brokers } from "../../src/destinations/brokers.ts";
import type { Destination } from "../../src/destinations/destination.ts";
import { Engine } from "../../src/dispatch/engine.ts";
import { ingress } from "../../src/ingress/app.ts";
import { Ledger } from "../../src/ledger/ledger.ts";
import { type Database, hookdeck, type HookdeckOptions, SECRET } from "../support/mod.ts";

/** A destination whose tries are the test's to decide. */
export interface Scripted extends Pick<Destination, "deduplicates" | "send"> {
  name: string;
  retry?: object;
}

/** The Hookdeck flow `orders`. `rest` holds any further keys of its file. */
export function scriptedFlow(destinations: readonly Scripted[], rest: object = {}): Flow {
  const config = v.parse(flowSchema, {
    source: { provider: "hookdeck", secret: { env: "SECRET" } },
    deliver: destinations.map(({ name, retry }) => ({
      name,
      retry,
      jetstream: { stream: "S", subject: "s" },
    })),
    ...rest,
  });
  const resources = { brokers: new Brokers({ urls: [] }), readSecrets: secretReader({ SECRET }, ".") };
  const flow = buildFlow("orders", config, resources);
  for (const { name, deduplicates, send } of destinations) {
    flow.targets.get(name)!.destination = {
      deduplicates,
      send,
      concurrency: 64,
      secretProblems: [],
      hasRoom: () => true,
      prepare: () => Promise.resolve(),
    };
  }
  return flow;
}

export interface InProcess extends AsyncDisposable {
  engine: Engine;
  /** Resolves with the reply's outcome. */
  deliver(options: HookdeckOptions): Promise<string>;
}

/** The ingress, dispatch and ledger of one instance, with no listener and no retry loop. */
export async function startInProcess(database: Database, flow: Flow): Promise<InProcess> {
  const ledger = new Ledger(database.url);
  await ledger.open({ migrate: true });
  const engine = new Engine(ledger, new Brokers({ urls: [] }), new Map([[flow.name, flow]]));
  const settings = { HOOKJET_BUSY_RETRY_AFTER_SECONDS: 10 } as Settings;
  const { app } = ingress({ engine, settings, requests: new Slots(512), phase: "serving" });
  return {
    engine,
    async deliver(options): Promise<string> {
      const response = await app.request(flow.path, hookdeck(options));
      return (await response.json()).outcome;
    },
    [Symbol.asyncDispose]: () => engine.close(),
  };
}
