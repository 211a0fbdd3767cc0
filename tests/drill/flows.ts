import { stringify } from "yaml";
import type { PROVIDERS } from "./providers.ts";

export const STREAM = "DRILL";
/** The one that gets deleted. It is small, so that `reconcile` repairs it and covers for nothing else. */
export const DOOMED_STREAM = "DOOMED";

export interface DrillFlow {
  name: string;
  provider: keyof typeof PROVIDERS;
  /** Of every 100 requests. */
  share: number;
  batch?: "dedicated" | "shared";
  /** One with no stream is an HTTP endpoint. */
  destinations: readonly { name: string; stream?: string; async?: boolean }[];
}

const BUS = { name: "bus", stream: STREAM };
const AUDIT = { name: "audit", stream: STREAM };

export const PLAIN: DrillFlow = { name: "orders", provider: "hookdeck", share: 45, destinations: [BUS] };
export const DOOMED: DrillFlow = {
  name: "notes",
  provider: "hookdeck",
  share: 3,
  destinations: [{ name: "bus", stream: DOOMED_STREAM }],
};
/** Its endpoint leaves the first copy unanswered, so an instance is sure to hold these when it is frozen. */
export const CANARY: DrillFlow = {
  name: "canary",
  provider: "github",
  share: 0,
  destinations: [{ name: "http" }],
};

export const FLOWS: readonly DrillFlow[] = [
  PLAIN,
  { name: "payments", provider: "stripe", share: 22, destinations: [BUS, AUDIT] },
  { name: "pushes", provider: "github", share: 17, destinations: [BUS, { ...AUDIT, async: true }] },
  { name: "customers", provider: "hookdeck", share: 4, destinations: [BUS, { name: "http" }] },
  { name: "invoices", provider: "stripe", share: 3, destinations: [{ name: "http", async: true }] },
  { name: "opens", provider: "hookdeck", share: 3, batch: "dedicated", destinations: [BUS] },
  { name: "clicks", provider: "hookdeck", share: 3, batch: "shared", destinations: [BUS] },
  DOOMED,
  CANARY,
];

export interface FlowSettings {
  replicas: number;
  duplicateWindowMs: number;
  endpointPort(flow: DrillFlow): number;
}

/** YAML by flow name. A subject or a path ends in the names of its flow and destination. */
export function flowFiles(settings: FlowSettings): Record<string, string> {
  const create = { replicas: settings.replicas, duplicate_window: `${settings.duplicateWindowMs}ms` };
  return Object.fromEntries(FLOWS.map((flow) => {
    const deliver = flow.destinations.map(({ name, stream, async }) => ({
      name,
      delivery_mode: async ? "async" : "sync",
      ...stream ? { jetstream: { stream, subject: `${stream}.${flow.name}.${name}`, create } } : {
        webhook: {
          url: `http://127.0.0.1:${settings.endpointPort(flow)}/${flow.name}/${name}`,
          secret: { env: "ENDPOINT_SECRET" },
        },
        retry: { max_delay: "2s" },
      },
    }));
    const config = {
      source: { provider: flow.provider, secret: { env: "HOOKDECK_SIGNING_SECRET" } },
      ...flow.batch && { batch: { mode: flow.batch }, replay_guard: { key: ["body.id"] } },
      deliver,
      accept_warnings: ["async_delivery"],
    };
    return [flow.name, stringify(config, { aliasDuplicateObjects: false })];
  }));
}
