import assert from "node:assert/strict";
import { DiscardPolicy, RetentionPolicy, StorageType } from "@nats-io/jetstream";
import type { Check } from "../../src/recovery/doctor/check.ts";
import { isRetried, type RetryRule, retryRule } from "../../src/recovery/doctor/retry_rule.ts";
import {
  createGateway,
  type Env,
  freePort,
  type Gateway,
  HOOKJET,
  ORDERS_FLOW,
  run,
  startPgBouncer,
  startReceiver,
  tempFolder,
} from "../support/mod.ts";

const USUAL = ["400", "401", "404", "408", "409", "429", "500-599"];

interface Report {
  code: number;
  checks: Check[];
  retryRule?: RetryRule;
}

async function doctor(gateway: Gateway, env: Env = {}, ...args: string[]): Promise<Report> {
  const options = { cwd: gateway.folder, env: { ...gateway.env, ...env } };
  const { code, stdout } = await run([HOOKJET, "doctor", "--json", ...args], options);
  const report: Report = { code, ...JSON.parse(stdout) };
  for (const { status, fix, message } of report.checks) {
    assert.ok(status === "ok" || fix, `no fix for: ${message}`);
  }
  return report;
}

/** Asserts that some check reads like `pattern`, as "status name: message. fix". */
function assertFound({ checks }: Report, ...patterns: RegExp[]): void {
  const text = checks.map(({ status, name, message, fix }) => `${status} ${name}: ${message}. ${fix}`).join(
    "\n",
  );
  for (const pattern of patterns) assert.match(text, pattern);
}

function flowTo(stream: string, subject = stream.toLowerCase()): string {
  return ORDERS_FLOW.replace(/\{ stream.*/, `{ stream: ${stream}, subject: ${subject} }`);
}

function flowsFolder(flows: Record<string, string>): Env {
  const files = Object.entries(flows).map(([name, yaml]) => [`${name}.yaml`, yaml]);
  return { HOOKJET_FLOWS: tempFolder(Object.fromEntries(files)) };
}

Deno.test("doctor", async (t) => {
  await using gateway = await createGateway();
  const manager = await gateway.nats.manager();

  await t.step("reports an empty ledger and a stream to come, and makes neither", async () => {
    const report = await doctor(gateway);
    assert.equal(report.code, 1);
    assertFound(report, /failure migrations: .*hookjet migrate/, /ok stream WEBHOOKS: does not exist yet/);
    assert.deepEqual(await manager.streams.names().next(), []);
    assert.equal((await gateway.database.sql`select from pg_namespace where nspname = 'hookjet'`).length, 0);
  });

  await t.step("passes a sound set-up with warnings, and prints Hookdeck's retry rule", async () => {
    await gateway.cli("migrate");
    await manager.streams.add({ name: "WEBHOOKS", subjects: ["webhooks.>"], discard: DiscardPolicy.New });
    const [{ code, stdout }, strict] = await Promise.all([
      gateway.cli("doctor"),
      doctor(gateway, {}, "--strict"),
    ]);
    assert.deepEqual([code, strict.code], [0, 1]);
    assert.match(stdout, /WARN +durability +fsync is off.*\n +Fix: ALTER SYSTEM SET fsync = on/);
    assert.match(stdout, /WARN +max_payload +1 MiB/);
    assert.ok(stdout.includes(JSON.stringify(USUAL)));
  });

  await t.step("goes on after each failure, and prints no password", async () => {
    const rabbit =
      `rabbitmq: { url: "amqp://127.0.0.1:${freePort()}", exchange: hooks, routing_key: orders }`;
    const queue = ORDERS_FLOW.replace(/jetstream: .*/, rabbit);
    const report = await doctor(gateway, {
      ...flowsFolder({ orders: ORDERS_FLOW, queue, broken: "source: { provider: strpe }" }),
      DATABASE_URL: `postgres://hookjet:swordfish@127.0.0.1:${freePort()}/hookjet`,
      NATS_URL: `nats://hookjet:swordfish@127.0.0.1:${freePort()}`,
      HOOKDECK_SIGNING_SECRET: undefined,
    });
    assertFound(
      report,
      /failure flows: .*broken\.yaml/,
      /failure secrets: flow orders: .*HOOKDECK_SIGNING_SECRET/,
      /failure postgres: cannot connect.*DATABASE_URL/,
      /failure rabbitmq: flow queue: .*unreachable/,
      /failure nats: cannot connect.*NATS_URL/,
    );
    assert.ok(!JSON.stringify(report).includes("swordfish"));
  });

  await t.step("names a transaction pooler", async () => {
    await using pooler = await startPgBouncer(gateway.database, "transaction");
    const report = await doctor(gateway, { DATABASE_URL: gateway.database.urlThrough(pooler) });
    assertFound(report, /failure locks: .*transaction mode.*session mode/, /warning durability/);
  });

  await t.step("names each way in which a stream can refuse or lose events", async () => {
    await manager.streams.add({ name: "MEMORY", subjects: ["memory"], storage: StorageType.Memory });
    await manager.streams.add({
      name: "INTEREST",
      subjects: ["interest"],
      retention: RetentionPolicy.Interest,
    });
    await manager.streams.add({ name: "EVICTS", subjects: ["evicts"], max_msgs: 9, duplicate_window: 5e9 });
    await manager.streams.add({ name: "FULL", subjects: ["full"], max_msgs: 1, discard: DiscardPolicy.New });
    await manager.streams.add({ name: "NARROW", subjects: ["other"], max_msg_size: 1024 });
    await manager.jetstream().publish("full", "{}");
    await gateway.database
      .sql`insert into hookjet.backlog values (gen_random_uuid(), now(), now(), 2, 'old', 'crm')`;
    const names = ["MEMORY", "INTEREST", "EVICTS", "FULL", "NARROW", "MISSING"];
    const flows = Object.fromEntries(names.map((name) => [name, flowTo(name)]));
    assertFound(
      await doctor(gateway, flowsFolder({ ...flows, rival: flowTo("RIVAL", "webhooks.rival") })),
      /warning stream MEMORY: .*in memory/,
      /failure stream INTEREST: .*no consumer/,
      /warning stream EVICTS: .*--discard new/,
      /warning stream EVICTS: its duplicate window is 5s/,
      /failure stream FULL: it is full/,
      /failure stream NARROW: its subjects do not cover narrow/,
      /warning stream NARROW: it refuses messages over 1 KiB/,
      /failure stream MISSING: does not exist.*nats stream add MISSING/,
      /failure stream RIVAL: webhooks.rival belongs to the stream WEBHOOKS/,
      /warning backlog: old\/crm is in no flow/,
    );
  });

  await t.step("calls no backlog stranded while a flow fails to load", async () => {
    const { checks } = await doctor(gateway, flowsFolder({ orders: ORDERS_FLOW, old: "sorce: {}" }));
    assert.deepEqual(checks.filter(({ name }) => name === "backlog"), []);
  });

  await t.step("compares connections' retry rules with the table and the flows' own statuses", async () => {
    const retry = (codes: string[] | null): object => ({
      rules: [{ type: "delay" }, { type: "retry", count: 9, response_status_codes: codes }],
    });
    const connections: Record<string, object> = {
      web_any: retry(null),
      web_usual: retry(USUAL),
      web_narrow: retry([">=404", "!503"]),
      web_none: { rules: null, paused_at: "2026-01-01T00:00:00Z" },
    };
    await using mock = startReceiver(({ path, headers }) => {
      const connection = connections[path.replace("/v/connections/", "")];
      if (headers.authorization !== "Bearer the-key") return new Response(null, { status: 401 });
      return connection ? Response.json(connection) : new Response(null, { status: 404 });
    });
    const responses = "responses: { bad_signature: { status: 403 }, too_large: { status: 422 } }\n";
    const report = await doctor(
      gateway,
      { ...flowsFolder({ orders: ORDERS_FLOW + responses }), HOOKDECK_API_KEY: "the-key" },
      ...[
        "--hookdeck-url",
        `${mock.url}/v`,
        "--hookdeck-connection",
        ...Object.keys(connections),
        "web_gone",
      ],
    );
    assertFound(
      report,
      /ok hookdeck web_any/,
      /failure hookdeck web_usual: its retry rule does not cover 403\./,
      /failure hookdeck web_narrow: its retry rule does not cover 400-401, 403, 503\./,
      /failure hookdeck web_none: it has no retry rule/,
      /warning hookdeck web_none: it is paused/,
      /failure hookdeck web_gone: Hookdeck answered 404/,
    );
    assert.deepEqual(report.retryRule!.response_status_codes, [...USUAL, "403"].sort());
    assert.deepEqual([...new Set(mock.requests.map(({ method }) => method))], ["GET"]);
  });
});

Deno.test("the retry rule keeps within Hookdeck's ten entries, and still covers every status", () => {
  const statuses = [302, 400, 401, 404, 408, 409, 412, 418, 422, 425, 429, 451, 460, 500, 599];
  const entries = retryRule(statuses).response_status_codes;
  assert.equal(entries.length, 10);
  assert.deepEqual(statuses.filter((status) => !isRetried(entries, status)), []);
});
