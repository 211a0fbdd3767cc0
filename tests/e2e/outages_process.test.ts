import assert from "node:assert/strict";
import {
  assertNothingLostOrRepeated,
  assertReply,
  assertStreamHolds,
  eventually,
  freePort,
  hookdeck,
  RawRequest,
  stallDelivery,
  startGateway,
  startLoad,
  startProxiedGateway,
} from "../support/mod.ts";

Deno.test("after kill -9 between claim and publish, the event arrives once with no sender retry", async () => {
  await using doomed = await startProxiedGateway("nats");
  await using survivor = await doomed.another();
  const publishes = await doomed.nats.countPublishes();
  await stallDelivery(doomed, "silent", { id: "evt_1", body: '{ "kept": 1.0 }' });
  await doomed.kill();

  await survivor.waitForState("evt_1", "delivered");
  assert.equal(await publishes(), 1);
  assert.deepEqual((await survivor.nats.messages()).map(({ text }) => text), ['{ "kept": 1.0 }']);
});

Deno.test("after kill -9 between publish and settle, a restart finds the receipt and repeats nothing", async () => {
  await using gateway = await startProxiedGateway("nats");
  await stallDelivery(gateway, "drop_replies", { id: "evt_1" });
  await gateway.kill();
  gateway.proxy.heal();

  await gateway.start();
  await gateway.waitForState("evt_1", "delivered");
  assert.equal((await gateway.show("evt_1")).deliveries[0].receipt.seq, 1);
  assertReply(await gateway.deliver({ id: "evt_1", attempt: 2 }), 200, "dispatched");
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("kill -9 under load, three times over, loses and repeats nothing", async () => {
  await using gateway = await startGateway();
  await using load = startLoad(gateway);
  for (let round = 0; round < 3; round++) {
    await load.waitForMore(100);
    await gateway.kill();
    await gateway.start();
  }
  await load.stop();
  await assertNothingLostOrRepeated(gateway, load.acknowledged);
});

Deno.test("a frozen instance's event is taken over, and waking it changes nothing", async () => {
  await using frozen = await startProxiedGateway("nats");
  await using other = await frozen.another();
  const publishes = await other.nats.countPublishes();
  const { reply } = await stallDelivery(frozen, "silent", { id: "evt_1" });
  frozen.pause();
  assertReply(await other.deliver({ id: "evt_1", attempt: 2 }), 503, "in_flight", { retryAfter: "5" });
  await other.waitForState("evt_1", "delivered");

  frozen.proxy.heal();
  frozen.resume();
  assert.equal((await reply).status, 503);
  await eventually(async () => (await frozen.deliver({ id: "evt_1", attempt: 3 })).status === 200);
  assert.equal(await publishes(), 1);
  await assertNothingLostOrRepeated(other, ["evt_1"]);
});

Deno.test("SIGTERM lets a publish in flight finish and be answered, then exits 0", async () => {
  await using gateway = await startProxiedGateway("nats");
  gateway.proxy.delayMs = 500;
  const reply = gateway.deliver({ id: "evt_1" });
  await eventually(async () => await gateway.database.count("events") === 1);

  assert.equal(await gateway.stop(), 0);
  assertReply(await reply, 200, "dispatched");
  assert.equal((await gateway.show("evt_1")).state, "delivered");
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("SIGTERM lets a body that is still arriving finish, while new requests are `busy`", async () => {
  await using gateway = await startGateway();
  const { headers, body } = hookdeck({ id: "evt_1" });
  using request = await RawRequest.open(`${gateway.url}/hooks/orders`, {
    ...headers,
    "content-length": body.length,
  });
  await request.write(body.slice(0, 5));
  // A whole later request, so that the gateway has surely seen the first one's head.
  await gateway.deliver({ id: "evt_2" });
  gateway.signal("SIGTERM");
  await eventually(async () => (await gateway.deliver({ id: "evt_2" })).outcome === "busy");
  assertReply(await gateway.deliver({ id: "evt_3" }), 503, "busy", { retryAfter: "10" });

  await request.write(body.slice(5));
  assert.match(await request.reply(), /^HTTP\/1.1 200 .*"outcome":"dispatched"/s);
  assert.equal((await gateway.child.result()).code, 0);
  await assertStreamHolds(gateway, ["evt_1", "evt_2"]);
});

Deno.test("during the drain delay readiness fails while requests are still served", async () => {
  await using gateway = await startGateway({ env: { HOOKJET_DRAIN_DELAY: "3s" } });
  gateway.signal("SIGTERM");
  await eventually(async () => (await gateway.request("/readyz")).status === 503);

  assertReply(await gateway.deliver({ id: "evt_1" }), 200, "dispatched");
  assert.equal((await gateway.child.result()).code, 0);
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("SIGTERM under load leaves no event unfinished or unanswered", async () => {
  await using gateway = await startGateway();
  await using load = startLoad(gateway);
  await load.waitForMore(200);
  assert.equal(await gateway.stop(), 0);
  await load.stop();

  assert.equal(await gateway.database.count("events"), load.acknowledged.length);
  await assertNothingLostOrRepeated(gateway, load.acknowledged);
});

Deno.test("SIGTERM exits 0 while it is still waiting for Postgres and NATS", async () => {
  const env = {
    DATABASE_URL: `postgres://nobody@127.0.0.1:${freePort()}/none`,
    NATS_URL: `nats://127.0.0.1:${freePort()}`,
  };
  await using gateway = await startGateway({ env, ready: false });
  assert.equal(await gateway.stop(), 0);
});
