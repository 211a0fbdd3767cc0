// The suites that offer load to the ingress with wrk.
import { connect } from "amqplib";
import { startRabbitMq } from "../../tests/support/mod.ts";
import type { Size } from "./bodies.ts";
import type { Case } from "./measure.ts";
import { secretFor } from "./requests.ts";
import { type Program, toJetStream } from "./rig.ts";
import { type Bench, compare, type Ratio } from "./suite.ts";

export const USUAL = { provider: "hookdeck", size: "0.9 KB", connections: 128 } as const;

const BASELINES = ["plain", "relay"] as const;

function sideBySide(
  label: string,
  changes: Partial<Case>,
  programs: readonly Program[] = ["hookjet", ...BASELINES],
): Case[] {
  return programs.map((program) => ({ ...USUAL, ...changes, program, name: `${program}, ${label}` }));
}

function overBaselines(label: string, figure?: string): Ratio[] {
  return BASELINES.map((baseline) => [`hookjet, ${label}`, `${baseline}, ${label}`, figure]);
}

export async function headline(bench: Bench): Promise<void> {
  for (const size of ["0.9 KB", "7.7 KB"] as const) {
    const others = ["stripe", "github"].map((provider) => ({
      ...USUAL,
      size,
      provider,
      name: `${provider} flow, ${size}`,
    }));
    await compare(
      bench,
      "128 connections",
      [...sideBySide(size, { size }, ["hookjet", ...BASELINES, "hookjet on Bun"]), ...others],
      [...overBaselines(size), ...others.map(({ name }): Ratio => [name, `hookjet, ${size}`])],
    );
  }
}

export function connections(bench: Bench): Promise<void> {
  return compare(bench, "Connections", [
    ...sideBySide("1 connection", { connections: 1 }),
    ...sideBySide("32 connections", { connections: 32 }),
    ...sideBySide("512 connections, 7.7 KB", { connections: 512, size: "7.7 KB" }, [
      "hookjet",
      "hookjet on Bun",
    ]),
  ], [...overBaselines("1 connection", "p50 ms"), ...overBaselines("32 connections")]);
}

export async function sizes(bench: Bench): Promise<void> {
  const sizes: [Size, number][] = [["200 B", 128], ["all 329", 128], ["256 KB", 32], ["5 MB", 8]];
  for (const [size, connections] of sizes) {
    await compare(
      bench,
      `${connections} connections`,
      sideBySide(size, { size, connections }),
      overBaselines(size),
    );
  }
}

export function schemes(bench: Bench): Promise<void> {
  const providers = [
    "hookdeck",
    "shopify",
    "slack",
    "standard_webhooks",
    "twilio",
    "square",
    "gitlab",
    "discord",
    "sendgrid",
  ];
  return compare(
    bench,
    "Signature schemes, 0.9 KB",
    providers.map((provider) => ({ ...USUAL, provider, name: provider })),
  );
}

export function network(bench: Bench): Promise<void> {
  return compare(bench, "2 ms to Postgres and NATS", [
    ...sideBySide("delayed", { delayMs: 2 }),
    ...sideBySide("delayed, 1 connection", { delayMs: 2, connections: 1 }),
  ], [...overBaselines("delayed"), ...overBaselines("delayed, 1 connection", "p50 ms")]);
}

export function features(bench: Bench): Promise<void> {
  const three = ["one", "two", "three"].map((name) => toJetStream(name));
  const schema = JSON.stringify({
    type: "object",
    properties: { id: { type: ["integer", "string"] }, url: { type: "string" } },
  });
  const cases: Record<string, Partial<Case>> = {
    "one destination": {},
    "three destinations": { copies: 3, flow: { deliver: three } },
    "three destinations, skip_failed": {
      copies: 3,
      flow: { deliver: three, delivery_failure_policy: "skip_failed" },
    },
    "async": { flow: { deliver: [toJetStream("one", { delivery_mode: "async" })] } },
    "batches of 100": { children: 100, connections: 16, flow: { batch: { mode: "dedicated" } } },
    "batches of 2,000": { children: 2000, connections: 2, flow: { batch: { mode: "dedicated" } } },
    "shared batches of 100": { children: 100, connections: 16, flow: { batch: { mode: "shared" } } },
    "schema": { flow: { schema: "./schema.json" }, files: { "schema.json": schema } },
    "quota": { flow: { quota: { limit: 1_000_000, per: "1s" } } },
    "duplicates": { kind: "duplicates" },
    "bad signatures": { kind: "forged" },
  };
  const ratios = Object.keys(cases).slice(1).map((name): Ratio => [name, "one destination"]);
  return compare(
    bench,
    "Features, 0.9 KB",
    Object.entries(cases).map(([name, one]) => ({ ...USUAL, ...one, name })),
    ratios,
  );
}

export async function destinations(bench: Bench): Promise<void> {
  let received = 0;
  await using receiver = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen(): void {} },
    async (request) => {
      await request.bytes();
      received++;
      return new Response(null, { status: 204 });
    },
  );
  await using rabbit = await startRabbitMq();
  const connection = await connect(rabbit.url);
  const channel = await connection.createChannel();
  await channel.assertQueue("bench", { durable: true });

  const webhook = { url: `http://127.0.0.1:${receiver.addr.port}/`, secret: { env: "WEBHOOK_SECRET" } };
  await compare(bench, "Destinations, 0.9 KB", [{
    ...USUAL,
    name: "webhook",
    flow: { deliver: [{ name: "one", webhook }] },
    env: { WEBHOOK_SECRET: secretFor("standard_webhooks") },
    delivered: () => Promise.resolve(received),
  }, {
    ...USUAL,
    name: "RabbitMQ",
    flow: { deliver: [{ name: "one", rabbitmq: { url: rabbit.url, routing_key: "bench" } }] },
    delivered: async () => (await channel.checkQueue("bench")).messageCount,
  }]);
  await connection.close();
}
