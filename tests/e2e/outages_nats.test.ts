import assert from "node:assert/strict";
import {
  assertNothingLostOrRepeated,
  assertReply,
  assertStreamHolds,
  eventually,
  hookdeck,
  hookdeckFlow,
  jetstream,
  RawRequest,
  senderIds,
  stallDelivery,
  startGateway,
  startLoad,
  startNats,
  startNatsCluster,
  startProxiedGateway,
} from "../support/mod.ts";

Deno.test("with NATS stopped the sender gets 503; the event arrives by itself, and a retry adds nothing", async () => {
  await using gateway = await startGateway();
  await gateway.nats.stop();

  const reply = await gateway.deliver({ id: "evt_1" });
  assertReply(reply, 503, "publish_error");
  assert.doesNotMatch(reply.text, /127\.0\.0\.1/);
  assert.equal((await gateway.request("/readyz")).status, 200);

  await gateway.nats.start();
  await gateway.waitForState("evt_1", "delivered");
  const publishes = await gateway.nats.countPublishes();
  assertReply(await gateway.deliver({ id: "evt_1", attempt: 2 }), 200, "dispatched");
  assert.equal(await publishes(), 0);
  assert.deepEqual((await gateway.nats.messages()).map(({ headers }) => headers["ce-id"]), [reply.id]);
});

Deno.test("an instance started during an outage keeps events, then makes the stream and delivers them", async () => {
  await using nats = await startNats();
  await nats.stop();
  await using gateway = await startGateway({ nats });
  assertReply(await gateway.deliver({ id: "evt_1" }), 503, "publish_error");

  await nats.start();
  await gateway.waitForState("evt_1", "delivered");
  const publishes = await nats.countPublishes();
  assertReply(await gateway.deliver({ id: "evt_1", attempt: 2 }), 200, "dispatched");
  assert.equal(await publishes(), 0);
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("a failure on Hookdeck's last attempt is still a failure, and the event is still kept", async () => {
  await using gateway = await startGateway();
  await gateway.nats.stop();
  const last = { id: "evt_1", attempt: 50, headers: { "x-hookdeck-will-retry-after": "" } };
  assertReply(await gateway.deliver(last), 503, "publish_error");

  await gateway.nats.start();
  assert.deepEqual(senderIds(await gateway.nats.waitForMessages(1)), ["evt_1"]);
});

Deno.test("two instances share the backlog of an instance that is gone, and publish each event once", async () => {
  await using first = await startProxiedGateway("nats");
  first.proxy.mode = "refuse";
  first.proxy.cut();
  await first.waitForLog(/lost the connection to NATS/);
  const ids = Array.from({ length: 300 }, (_, i) => `evt_${i}`);
  for (const reply of await Promise.all(ids.map((id) => first.deliver({ id })))) {
    assertReply(reply, 503, "publish_error");
  }
  await first.stop();

  const publishes = await first.nats.countPublishes();
  const starting = [first.another(), first.another()];
  await using one = await starting[0];
  await using _two = await starting[1];
  await assertNothingLostOrRepeated(one, ids);
  assert.equal(await publishes(), ids.length);
  await eventually(async () => await one.database.count("backlog") === 0);
});

Deno.test("it keeps reconnecting long after a client's usual ten tries", async () => {
  await using gateway = await startProxiedGateway("nats");
  const { proxy } = gateway;
  proxy.mode = "refuse";
  proxy.cut();
  await eventually(() => proxy.connectionCount > 15);
  assertReply(await gateway.deliver({ id: "evt_1" }), 503, "publish_error");

  proxy.heal();
  assert.deepEqual(senderIds(await gateway.nats.waitForMessages(1)), ["evt_1"]);
});

Deno.test("a frozen nats-server gets the sender a 503, and the event arrives once when it wakes", async () => {
  await using gateway = await startGateway();
  gateway.nats.pause();
  assertReply(await gateway.deliver({ id: "evt_1" }), 503, "publish_error");

  gateway.nats.resume();
  await assertNothingLostOrRepeated(gateway, ["evt_1"]);
});

Deno.test("a lost acknowledgement is a 503, and causes no repeat even after the duplicate window", async () => {
  const orders = hookdeckFlow({ bus: jetstream({ create: "{ duplicate_window: 1s }" }) });
  await using gateway = await startProxiedGateway("nats", { flows: { orders } });
  const { reply } = await stallDelivery(gateway, "drop_replies", { id: "evt_1" });
  // The gateway waits several seconds for the acknowledgement, by when the stream has forgotten the id.
  assertReply(await reply, 503, "publish_error");

  gateway.proxy.heal();
  await assertNothingLostOrRepeated(gateway, ["evt_1"]);
  assert.partialDeepStrictEqual((await gateway.show("evt_1")).deliveries[0].receipt, {
    stream: "WEBHOOKS",
    seq: 1,
  });
});

Deno.test("nats-server killed under load loses and repeats nothing", async () => {
  await using gateway = await startGateway();
  await using load = startLoad(gateway);
  await load.waitForMore(100);
  await gateway.nats.kill();
  await gateway.nats.start();
  await load.waitForMore(100);
  await load.stop();

  await assertNothingLostOrRepeated(gateway, [...load.results.keys()]);
});

Deno.test("a three-replica stream loses and repeats nothing when its leader dies under load", async () => {
  await using cluster = await startNatsCluster();
  const orders = hookdeckFlow({ bus: jetstream({ create: "{ replicas: 3 }" }) });
  await using gateway = await startGateway({
    nats: cluster.nodes[0],
    env: { NATS_URL: cluster.url },
    flows: { orders },
  });
  await using load = startLoad(gateway, { senders: 4 });
  await load.waitForMore(50);
  await (await cluster.leader()).kill();
  await load.waitForMore(50);
  await load.stop();

  await assertNothingLostOrRepeated({ database: gateway.database, nats: await cluster.leader() }, [
    ...load.results.keys(),
  ]);
});

Deno.test("a caller that hangs up does not cancel its publish", async () => {
  await using gateway = await startProxiedGateway("nats", { env: { HOOKJET_RETRY_LOOP: "false" } });
  gateway.proxy.delayMs = 500;
  const { headers, body } = hookdeck({ id: "evt_1" });
  using request = await RawRequest.open(`${gateway.url}/hooks/orders`, {
    ...headers,
    "content-length": body.length,
  });
  await request.write(body);
  await eventually(async () => await gateway.database.count("events") === 1);
  request.hangUp();

  await gateway.waitForState("evt_1", "delivered");
  await assertStreamHolds(gateway, ["evt_1"]);
});
