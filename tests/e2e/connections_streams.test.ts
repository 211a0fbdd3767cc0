// Streams that are missing, wrong, full or too small, and what `create` does about them.
import assert from "node:assert/strict";
import {
  assertNothingLostOrRepeated,
  assertReply,
  assertStreamHolds,
  hookdeckFlow,
  jetstream,
  ORDERS_FLOW,
  senderIds,
  startGateway,
  startNats,
} from "../support/mod.ts";

const SECOND_NS = 1e9;
const NO_CREATE = { orders: hookdeckFlow({ bus: jetstream({ create: "false" }) }) };

async function natsWithStream(config) {
  const nats = await startNats();
  await (await nats.manager()).streams.add({ name: "WEBHOOKS", subjects: ["webhooks.>"], ...config });
  return nats;
}

async function streamConfig(nats) {
  return (await (await nats.manager()).streams.info("WEBHOOKS")).config;
}

Deno.test("`create` makes a stream that keeps what it is given, and logs its settings", async () => {
  await using gateway = await startGateway();
  assert.partialDeepStrictEqual(await streamConfig(gateway.nats), {
    subjects: ["webhooks.orders"],
    storage: "file",
    retention: "limits",
    discard: "new",
    duplicate_window: 600 * SECOND_NS,
    max_age: 30 * 86_400 * SECOND_NS,
  });
  assert.partialDeepStrictEqual(await gateway.waitForLog("created a stream"), {
    stream: "WEBHOOKS",
    max_age: "30d",
  });
});

Deno.test("`create` adds each flow's subject to an existing stream, and changes nothing else", async () => {
  const theirs = {
    subjects: ["theirs.*"],
    description: "ours",
    max_msgs: 77,
    max_age: 900 * SECOND_NS,
    deny_purge: true,
  };
  await using nats = await natsWithStream(theirs);
  const before = await streamConfig(nats);
  const refunds = hookdeckFlow({
    bus: jetstream({ subject: "webhooks.refunds", create: "{ max_age: 1d }" }),
  });
  await using gateway = await startGateway({ nats, flows: { orders: ORDERS_FLOW, refunds } });

  for (const flow of ["orders", "refunds"]) {
    assertReply(await gateway.deliver({ flow, id: flow }), 200, "dispatched");
  }
  const after = await streamConfig(nats);
  assert.deepEqual(after.subjects.toSorted(), ["theirs.*", "webhooks.orders", "webhooks.refunds"]);
  assert.deepEqual({ ...after, subjects: before.subjects }, before);
  await assertStreamHolds(gateway, ["orders", "refunds"]);
});

Deno.test("`create` leaves alone a stream whose wildcard covers the subject", async () => {
  await using nats = await natsWithStream();
  const before = await streamConfig(nats);
  await using gateway = await startGateway({ nats });
  assertReply(await gateway.deliver(), 200, "dispatched");
  assert.deepEqual(await streamConfig(nats), before);
});

Deno.test("`create` makes a deleted stream again", async () => {
  await using gateway = await startGateway();
  await (await gateway.nats.manager()).streams.delete("WEBHOOKS");
  await gateway.deliver({ id: "evt_1" });
  assert.deepEqual(senderIds(await gateway.nats.waitForMessages(1)), ["evt_1"]);
});

Deno.test("a missing stream is a 503 that names the fix, and the event arrives once it exists", async () => {
  await using gateway = await startGateway({ flows: NO_CREATE });
  const reply = await gateway.deliver({ id: "evt_1" });
  assertReply(reply, 503, "publish_error");
  assert.match(reply.message, /WEBHOOKS.*create/);

  await (await gateway.nats.manager()).streams.add({ name: "WEBHOOKS", subjects: ["webhooks.>"] });
  assert.deepEqual(senderIds(await gateway.nats.waitForMessages(1)), ["evt_1"]);
});

Deno.test("a plain subscriber that hears the publish is no substitute for the stream", async () => {
  await using gateway = await startGateway({ flows: NO_CREATE });
  const connection = await gateway.nats.connection();
  const subscription = connection.subscribe("webhooks.>", {
    callback: (_error, message) => message.respond("{}"),
  });
  await connection.flush();

  assertReply(await gateway.deliver(), 503, "publish_error");
  assert.ok(subscription.getReceived() > 0);
});

Deno.test("an acknowledgement with sequence 0, as a cluster can give, is not a receipt", async () => {
  await using gateway = await startGateway({ flows: NO_CREATE });
  const connection = await gateway.nats.connection();
  const ack = JSON.stringify({ stream: "WEBHOOKS", seq: 0, duplicate: true });
  const impostor = connection.subscribe("webhooks.>", {
    callback: (_error, message) => message.respond(ack),
  });
  await connection.flush();
  assertReply(await gateway.deliver({ id: "evt_1" }), 503, "publish_error");

  impostor.unsubscribe();
  await (await gateway.nats.manager()).streams.add({ name: "WEBHOOKS", subjects: ["webhooks.>"] });
  await assertNothingLostOrRepeated(gateway, ["evt_1"]);
});

Deno.test("a subject that belongs to another stream is a 503, and that stream gets nothing", async () => {
  await using nats = await natsWithStream({ name: "OTHER" });
  await using gateway = await startGateway({ nats, flows: NO_CREATE });
  const reply = await gateway.deliver();
  assertReply(reply, 503, "publish_error");
  assert.match(reply.message, /another stream/);
  await assertStreamHolds(gateway, [], "OTHER");
});

Deno.test("a full stream is a 503 that says so, and the event arrives once there is room", async () => {
  await using nats = await natsWithStream({ discard: "new", max_msgs: 1 });
  await using gateway = await startGateway({ nats });
  assertReply(await gateway.deliver({ id: "evt_1" }), 200, "dispatched");
  const reply = await gateway.deliver({ id: "evt_2" });
  assertReply(reply, 503, "publish_error");
  assert.match(reply.message, /WEBHOOKS is full/);

  await (await nats.manager()).streams.update("WEBHOOKS", { max_msgs: 2 });
  await assertNothingLostOrRepeated(gateway, ["evt_1", "evt_2"]);
});

Deno.test("a body just under max_payload fails by name, harms no other, and can be replayed after the fix", async () => {
  await using nats = await startNats({ config: "max_payload: 65536" });
  await using gateway = await startGateway({ nats, env: { HOOKJET_ALLOW_RETRY_CANCEL: "true" } });
  const body = JSON.stringify("x".repeat(65_536 - 5 - 2));
  const small = Array.from({ length: 20 }, (_, i) => `evt_${i}`);
  const [large, ...others] = await Promise.all([
    gateway.deliver({ id: "evt_large", body }),
    ...small.map((id) => gateway.deliver({ id })),
  ]);

  assertReply(large, 503, "publish_error");
  assert.match(large.message, /max_payload/);
  for (const reply of others) assertReply(reply, 200, "dispatched");
  await gateway.waitForState("evt_large", "failed");
  await assertStreamHolds(gateway, small);

  nats.config = "max_payload: 131072";
  await nats.restart();
  await gateway.json("replay", "evt_large");
  assert.deepEqual((await nats.waitForMessages(21)).slice(20).map(({ text }) => text), [body]);
});

Deno.test("start-up warns of a stream that can acknowledge a message and not keep it", async () => {
  const hazards = [[{ retention: "interest" }, /interest/], [
    { discard: "old", max_msgs: 10 },
    /discard: old/,
  ]];
  for (const [config, warning] of hazards) {
    await using nats = await natsWithStream(config);
    await using gateway = await startGateway({ nats });
    assert.match((await gateway.waitForLog("the stream is unsafe")).problem, warning);
  }
});

Deno.test("a stream that is deleted just after it was made is made again for the very next event", async () => {
  await using gateway = await startGateway();
  for (const id of ["first", "second", "third"]) {
    await (await gateway.nats.manager()).streams.delete("WEBHOOKS");
    assertReply(await gateway.deliver({ id }), 200, "dispatched");
    assert.deepEqual(senderIds(await gateway.nats.messages()), [id]);
  }
});
