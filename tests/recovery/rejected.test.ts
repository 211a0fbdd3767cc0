import assert from "node:assert/strict";
import { assertReply, assertStreamHolds } from "../support/mod.ts";
import { BUS, listed, rewriteFlow, start, summary } from "./support.ts";

const byKey = (key, rest = {}) => ({ replay_guard: { key: [key] }, deliver: [BUS], ...rest });

Deno.test("after a schema fix a rejected event is delivered with its bytes, and the sender's retry adds nothing", async () => {
  const files = { "order.json": '{"type":"object","required":["total"]}' };
  await using gateway = await start({ orders: { schema: "./order.json", deliver: [BUS] } }, { files });
  const request = { id: "evt_1", body: '{ "sum":1.0 }\n' };
  const rejected = await gateway.deliver(request);
  assertReply(rejected, 400, "invalid_payload");
  const tooSoon = await summary(gateway, 1, "replay", "--state", "rejected", "--yes");
  assert.match(tooSoon.examples[0].message, /total/);

  rewriteFlow(gateway, "orders", { deliver: [BUS] });
  await gateway.restart();
  assert.equal((await summary(gateway, 0, "replay", "--flow", "orders", "--yes")).changed, 0);
  await gateway.json("replay", "--state", "rejected", "--yes");
  assertReply(await gateway.deliver({ ...request, attempt: 2 }), 200, "dispatched");
  const messages = await gateway.nats.messages();
  assert.deepEqual(messages.map(({ headers, text }) => [headers["ce-id"], text]), [[
    rejected.id,
    request.body,
  ]]);
});

Deno.test("an event rejected for its id is admitted under its true key, unless the ledger has that already", async () => {
  await using gateway = await start({ orders: byKey("body.uid") });
  const [lone, resent] = ['{"id":"lone"}', '{"id":"resent"}'];
  for (const body of [lone, resent]) assertReply(await gateway.deliver({ body }), 400, "no_event_id");
  rewriteFlow(gateway, "orders", byKey("body.id"));
  await gateway.restart();
  assertReply(await gateway.deliver({ body: resent, attempt: 2 }), 200, "dispatched");

  const publishes = await gateway.nats.countPublishes();
  await gateway.json("replay", "--state", "rejected", "--yes");
  await gateway.deliver({ body: lone, attempt: 2 });
  assert.equal(await publishes(), 1);
  await assertStreamHolds(gateway, ["lone", "resent"]);
  assert.deepEqual(await listed(gateway, "--state", "unfinished"), []);
  assert.deepEqual(await listed(gateway, "--text", "lone"), ["lone"]);
});

Deno.test("a second body under one key is replayed as an event of its own", async () => {
  await using gateway = await start({ orders: byKey("body.id") });
  const first = await gateway.deliver({ body: '{"id":"a","n":1}' });
  const second = await gateway.deliver({ body: '{"id":"a","n":2}' });
  await gateway.json("replay", second.id);
  assert.deepEqual(
    (await gateway.nats.messages()).map(({ headers, text }) => [headers["ce-id"], text]),
    [[first.id, '{"id":"a","n":1}'], [second.id, '{"id":"a","n":2}']],
  );
});

Deno.test("rejected events that turn out to share a key wait for a second decision", async () => {
  await using gateway = await start({ orders: byKey("body.uid") });
  const first = await gateway.deliver({ body: '{"id":"a","n":1}' });
  const second = await gateway.deliver({ body: '{"id":"a","n":2}' });
  rewriteFlow(gateway, "orders", byKey("body.id"));
  await gateway.json("replay", first.id);

  assert.deepEqual((await summary(gateway, 1, "replay", second.id)).problems, { rejected: 1 });
  assert.equal((await gateway.show(second.id)).rejection.cause, "key_conflict");
  assert.equal((await gateway.nats.messages()).length, 1);
});

Deno.test("a batch rejected as a whole is split once the flow is corrected", async () => {
  await using gateway = await start({
    orders: { batch: { mode: "dedicated", path: "body.itms" }, deliver: [BUS] },
  });
  const request = { id: "evt_1", body: '{"items":[{"n": 1},{"n": 2}]}' };
  assertReply(await gateway.deliver(request), 400, "malformed_body");
  rewriteFlow(gateway, "orders", { batch: { mode: "dedicated", path: "body.items" }, deliver: [BUS] });
  await gateway.restart();

  await gateway.json("replay", "--state", "rejected", "--yes");
  assert.deepEqual((await gateway.nats.messages()).map(({ text }) => text), ['{"n": 1}', '{"n": 2}']);
  assert.equal((await gateway.deliver({ ...request, attempt: 2 })).status, 200);
  assert.equal((await gateway.nats.messages()).length, 2);
});
