import assert from "node:assert/strict";
import { setLogLevel } from "../../src/core/log.ts";
import type { SendResult } from "../../src/destinations/destination.ts";
import type { Message } from "../../src/destinations/message.ts";
import { runRetryLoop } from "../../src/dispatch/retry_loop.ts";
import { quotaChecker, quotaKey } from "../../src/ingress/quota.ts";
import { scriptedFlow, startInProcess } from "../properties/in_process.ts";
import {
  assertReply,
  createDatabase,
  eventually,
  hookdeckFlow,
  startGateway,
  startReceiver,
} from "../support/mod.ts";
import { StoppedClock } from "./clock.ts";

setLogLevel("error");

Deno.test("512 requests are handled at once, and one more is busy and leaves no record", async () => {
  const gate = Promise.withResolvers<void>();
  await using receiver = startReceiver(() => gate.promise.then(() => new Response("ok")));
  const crm = `webhook: { url: "${receiver.url}", secret: { env: CRM_SECRET }, concurrency: 512 }`;
  await using gateway = await startGateway({
    flows: { orders: hookdeckFlow({ crm }) },
    env: { CRM_SECRET: `whsec_${btoa("the secret of the test's receiver")}` },
  });

  const held = Array.from({ length: 512 }, () => gateway.deliver());
  await receiver.waitForRequests(512);
  assertReply(await gateway.deliver(), 503, "busy", { retryAfter: "10" });
  assert.equal(await gateway.database.count("events"), 512);
  gate.resolve();
  for (const reply of await Promise.all(held)) assertReply(reply, 200, "dispatched");
  assertReply(await gateway.deliver(), 200, "dispatched");
});

Deno.test("10,000 quota keys each have a counter, and further ones share one", async () => {
  await using database = await createDatabase();
  const flow = scriptedFlow([], { quota: { limit: 1, per: "36500d", key: ["body.shop"] } });
  await using instance = await startInProcess(database, flow);
  const check = quotaChecker(instance.engine.ledger);
  async function spend(shop: number): Promise<string> {
    const view = { headers: new Headers(), body: new Uint8Array(), value: { shop }, json: undefined };
    return (await check(flow, quotaKey(flow, view)!))?.outcome ?? "allowed";
  }

  const outcomes = await Promise.all(Array.from({ length: 10_000 }, (_, shop) => spend(shop)));
  assert.deepEqual(new Set(outcomes), new Set(["allowed"]));
  assert.deepEqual([await spend(10_000), await spend(10_001)], ["allowed", "quota_exceeded"]);
  assert.equal(await spend(0), "quota_exceeded");
  assert.equal(await database.count("quotas"), 10_001);
});

Deno.test("a request whose work hangs is answered after 9.5 s, which leaves time to reach the sender", async () => {
  await using database = await createDatabase();
  const reached = Promise.withResolvers<void>();
  function send(): Promise<never> {
    reached.resolve();
    return new Promise(() => {});
  }
  await using instance = await startInProcess(
    database,
    scriptedFlow([{ name: "bus", deduplicates: true, send }]),
  );
  using clock = new StoppedClock();

  let outcome: string | undefined;
  const reply = instance.deliver({}).then((answer) => outcome = answer);
  await reached.promise;
  await clock.advance(9499);
  assert.equal(outcome, undefined);
  await clock.advance(1);
  assert.equal(await reply, "ledger_error");
});

Deno.test("batches hold up to 768 events at once, and a retry does not wait behind the rest", async () => {
  await using database = await createDatabase();
  const gate = Promise.withResolvers<void>();
  let waiting = 0;
  async function send({ body }: Message): Promise<SendResult> {
    const child = JSON.parse(new TextDecoder().decode(body));
    if (child === "waits") {
      waiting++;
      await gate.promise;
    }
    if (child === "fails at first" && waiting === 0) return { kind: "refused", error: "it said no" };
    return { kind: "confirmed", receipt: { at: 0 } };
  }
  const flow = scriptedFlow([{ name: "bus", deduplicates: true, send, retry: { first_delay: "1ms" } }], {
    batch: {},
  });
  await using instance = await startInProcess(database, flow);
  assert.equal(await instance.deliver({ body: '["fails at first"]' }), "publish_error");

  const batches = Array.from(
    { length: 20 },
    () => instance.deliver({ body: JSON.stringify(Array(64).fill("waits")) }),
  );
  const stop = new AbortController();
  let loop: Promise<void> | undefined;
  try {
    await eventually(() => waiting >= 768);
    loop = runRetryLoop(instance.engine, stop.signal);
    await eventually(async () => await database.count("backlog") === 0);
    assert.equal(waiting, 768);
  } finally {
    gate.resolve();
    stop.abort();
    await Promise.all([loop, ...batches]);
  }
});
