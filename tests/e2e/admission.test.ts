// The admission table. Publishes are counted by a plain subscription, so JetStream cannot cover for the ledger.
import assert from "node:assert/strict";
import {
  assertReply,
  assertStreamHolds,
  freePort,
  hookdeckFlow,
  jetstream,
  ORDERS_FLOW,
  stallDelivery,
  startGateway,
  startProxiedGateway,
} from "../support/mod.ts";

// With no retry loop, only a sender's attempt can finish a failed event.
const NO_LOOP = { HOOKJET_RETRY_LOOP: "false" };

/** Fails one attempt at evt_1 on an instance that has no broker. */
async function failOnce(gateway, options) {
  await using cutOff = await gateway.another({ env: { NATS_URL: `nats://127.0.0.1:${freePort()}` } });
  assertReply(await cutOff.deliver({ id: "evt_1", ...options }), 503, "publish_error");
}

Deno.test("an attempt no higher than the highest is a duplicate, and publishes nothing", async () => {
  await using gateway = await startGateway();
  const publishes = await gateway.nats.countPublishes();
  const first = await gateway.deliver({ id: "evt_1", attempt: 3 });
  assertReply(first, 200, "dispatched");

  for (const attempt of [3, 2, 0, null]) {
    const reply = await gateway.deliver({ id: "evt_1", attempt });
    assertReply(reply, 200, "duplicate");
    assert.equal(reply.id, first.id);
  }
  assert.equal(await publishes(), 1);
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("a higher attempt at a delivered event is admitted, and repeats no destination", async () => {
  await using gateway = await startGateway();
  const publishes = await gateway.nats.countPublishes();
  await gateway.deliver({ id: "evt_1" });
  assertReply(await gateway.deliver({ id: "evt_1", attempt: 4 }), 200, "dispatched");
  assertReply(await gateway.deliver({ id: "evt_1", attempt: 3 }), 200, "duplicate");
  assert.equal(await publishes(), 1);
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("after a failure, the same attempt is a duplicate and a higher one delivers", async () => {
  await using gateway = await startGateway({ env: NO_LOOP });
  await failOnce(gateway, { attempt: 2 });

  assertReply(await gateway.deliver({ id: "evt_1", attempt: 2 }), 200, "duplicate");
  await assertStreamHolds(gateway, []);
  assertReply(await gateway.deliver({ id: "evt_1", attempt: 3 }), 200, "dispatched");
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("with no attempt number, a repeat is admitted only while the last run has failed", async () => {
  await using gateway = await startGateway({ env: NO_LOOP });
  const publishes = await gateway.nats.countPublishes();
  await failOnce(gateway, { attempt: null });

  assertReply(await gateway.deliver({ id: "evt_1", attempt: null }), 200, "dispatched");
  assertReply(await gateway.deliver({ id: "evt_1", attempt: null }), 200, "duplicate");
  assert.equal(await publishes(), 1);
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("with no attempt number, a repeat is admitted when the last run's process died", async () => {
  await using doomed = await startProxiedGateway("nats", { env: NO_LOOP });
  await stallDelivery(doomed, "silent", { id: "evt_1", attempt: null });
  await doomed.kill();

  await using gateway = await doomed.another();
  assertReply(await gateway.deliver({ id: "evt_1", attempt: null }), 200, "dispatched");
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("an attempt number that is not a whole number from 0 to 10,000 counts as absent", async () => {
  await using gateway = await startGateway();
  await gateway.deliver({ id: "evt_1" });
  for (const attempt of ["10001", "99999999999999999999", "-2", "2.5", "1e3", "0x10", "two", ""]) {
    assertReply(await gateway.deliver({ id: "evt_1", attempt }), 200, "duplicate");
  }
  assertReply(await gateway.deliver({ id: "evt_1", attempt: 2 }), 200, "dispatched");
  assertReply(await gateway.deliver({ id: "evt_1", attempt: 10_000 }), 200, "dispatched");
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("the same event id in two flows is two events", async () => {
  await using gateway = await startGateway({ flows: { orders: ORDERS_FLOW, refunds: ORDERS_FLOW } });
  for (const flow of ["orders", "refunds"]) {
    assertReply(await gateway.deliver({ flow, id: "evt_1" }), 200, "dispatched");
  }
  const messages = await gateway.nats.messages();
  assert.deepEqual(messages.map(({ headers }) => headers["ce-source"]), ["/flows/orders", "/flows/refunds"]);
  assert.notEqual(messages[0].headers["ce-id"], messages[1].headers["ce-id"]);
});

Deno.test("a retry after a partial fan-out reaches only the missed destination", async () => {
  const late = jetstream({ stream: "LATE", subject: "late.orders", create: "false" });
  await using gateway = await startGateway({
    env: NO_LOOP,
    flows: { orders: hookdeckFlow({ bus: jetstream(), late }) },
  });
  const publishes = await gateway.nats.countPublishes();
  assertReply(await gateway.deliver({ id: "evt_1" }), 503, "publish_error");

  await (await gateway.nats.manager()).streams.add({ name: "LATE", subjects: ["late.>"] });
  assertReply(await gateway.deliver({ id: "evt_1", attempt: 2 }), 200, "dispatched");
  assert.equal(await publishes(), 1);
  await assertStreamHolds(gateway, ["evt_1"], "LATE");
});

Deno.test("an event's destinations are fixed when it is first admitted", async () => {
  await using gateway = await startGateway();
  await gateway.deliver({ id: "evt_old" });
  const added = jetstream({ stream: "ADDED", subject: "added.orders" });
  await using wider = await gateway.another({ flows: { orders: hookdeckFlow({ bus: jetstream(), added }) } });

  assertReply(await wider.deliver({ id: "evt_old", attempt: 2 }), 200, "dispatched");
  assertReply(await wider.deliver({ id: "evt_new" }), 200, "dispatched");
  await assertStreamHolds(gateway, ["evt_new"], "ADDED");
});

Deno.test("a person's retry of an acknowledged event starts a new round under the same ce-id", async () => {
  await using gateway = await startGateway();
  const { id } = await gateway.deliver({ id: "evt_1" });
  assertReply(await gateway.deliver({ id: "evt_1", attempt: 2, trigger: "MANUAL" }), 200, "dispatched");
  assertReply(await gateway.deliver({ id: "evt_1", attempt: 2, trigger: "MANUAL" }), 200, "duplicate");
  assertReply(await gateway.deliver({ id: "evt_1", attempt: 3, trigger: "BULK_RETRY" }), 200, "dispatched");
  assertReply(await gateway.deliver({ id: "evt_1", attempt: 4, trigger: "UNPAUSE" }), 200, "dispatched");

  const messages = await gateway.nats.messages();
  assert.deepEqual(messages.map(({ headers }) => [headers["ce-id"], headers["Hookjet-Round"]]), [[id, "1"], [
    id,
    "2",
  ], [id, "3"]]);
  assert.equal(new Set(messages.map(({ headers }) => headers["ce-time"])).size, 1);
});

Deno.test("a person's retry of an event that Hookdeck saw fail repeats nothing that hookjet has since delivered", async () => {
  await using gateway = await startGateway({ env: NO_LOOP });
  const publishes = await gateway.nats.countPublishes();
  await failOnce(gateway);
  await gateway.json("replay", "evt_1");

  assertReply(await gateway.deliver({ id: "evt_1", attempt: 2, trigger: "MANUAL" }), 200, "dispatched");
  assert.equal(await publishes(), 1);
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("a rejected request counts as no record, and never overwrites an admitted event", async () => {
  await using gateway = await startGateway();
  assertReply(await gateway.deliver({ id: "evt_1", body: "{" }), 400, "malformed_body");
  await gateway.waitForState("evt_1", "rejected");
  assertReply(await gateway.deliver({ id: "evt_1", body: "[1]" }), 200, "dispatched");
  assertReply(await gateway.deliver({ id: "evt_1", attempt: 2, body: "[" }), 400, "malformed_body");

  const [{ headers }] = await gateway.nats.messages();
  assert.equal((await gateway.show(headers["ce-id"])).state, "delivered");
  await gateway.json("replay", headers["ce-id"], "--again", "--yes");
  assert.deepEqual((await gateway.nats.messages()).map(({ text }) => text), ["[1]", "[1]"]);
});

Deno.test("200 simultaneous copies of an event, over two instances, give one publish", async () => {
  await using one = await startGateway();
  await using two = await one.another();
  const publishes = await one.nats.countPublishes();
  const replies = await Promise.all(
    Array.from({ length: 200 }, (_, i) => [one, two][i % 2].deliver({ id: "evt_1" })),
  );

  const outcomes = replies.map(({ outcome }) => outcome);
  assert.deepEqual(outcomes.filter((outcome) => outcome !== "duplicate" && outcome !== "in_flight"), [
    "dispatched",
  ]);
  assert.equal(await publishes(), 1);
  await assertStreamHolds(one, ["evt_1"]);
});

Deno.test("rising attempts that race over two instances publish each event once", async () => {
  await using one = await startGateway();
  await using two = await one.another();
  const publishes = await one.nats.countPublishes();
  const ids = Array.from({ length: 20 }, (_, i) => `evt_${i}`);

  // Each sender asks again at once, so some land in the moment between a run's receipt and its unlock.
  await Promise.all(ids.flatMap((id) =>
    [one, two].map(async (gateway, offset) => {
      for (let attempt = 1 + offset; attempt <= 20; attempt += 2) {
        assert.match((await gateway.deliver({ id, attempt })).outcome, /^(dispatched|duplicate|in_flight)$/);
      }
    })
  ));
  assert.equal(await publishes(), ids.length);
  await assertStreamHolds(one, ids);
});
