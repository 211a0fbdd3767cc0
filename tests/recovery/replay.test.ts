import assert from "node:assert/strict";
import { assertReply, assertStreamHolds, eventually, senderIds, startReceiver } from "../support/mod.ts";
import {
  answer,
  BUS,
  deliverAll,
  inBackground,
  NO_RETRIES,
  numbered,
  onTerminal,
  rewriteFlow,
  start,
  stream,
  summary,
  webhook,
} from "./support.ts";

Deno.test("a destination added since is backfilled with the events that meet its `when`, once", async () => {
  const big = { "body.size": "big" };
  await using gateway = await start({ orders: { deliver: [{ ...BUS, when: { "body.kind": "order" } }] } });
  await gateway.deliver({ id: "evt_big", body: '{"kind":"order", "size":"big"}' });
  await gateway.deliver({ id: "evt_small", body: '{"kind":"order","size":"small"}' });
  assertReply(await gateway.deliver({ id: "evt_filtered", body: '{"size":"big"}' }), 200, "filtered");
  rewriteFlow(gateway, "orders", { deliver: [BUS, { name: "audit", when: big, ...stream("AUDIT") }] });

  const preview = await summary(gateway, 0, "replay", "--destination", "audit", "--dry-run");
  assert.deepEqual([preview.matched, preview.changed, preview.backfilled], [3, 2, 2]);
  for (const changed of [2, 0]) {
    assert.equal((await summary(gateway, 0, "replay", "--destination", "audit", "--yes")).changed, changed);
  }
  assert.deepEqual((await gateway.nats.messages("AUDIT")).map(({ text }) => text).sort(), [
    '{"kind":"order", "size":"big"}',
    '{"size":"big"}',
  ]);
  await assertStreamHolds(gateway, ["evt_big", "evt_small"]);
  assert.equal((await gateway.cli("replay", "--destination", "audt", "--yes")).code, 2);
});

Deno.test("a backfill reads the children of a batch one by one", async () => {
  const flow = { batch: { mode: "dedicated" }, replay_guard: { key: ["body.id"] }, deliver: [BUS] };
  await using gateway = await start({ orders: flow });
  await gateway.deliver({ body: '[{"id":"a","size":"big"},{"id":"b"}]' });
  rewriteFlow(gateway, "orders", {
    ...flow,
    deliver: [BUS, { name: "audit", when: { "body.size": "big" }, ...stream("AUDIT") }],
  });
  await gateway.json("replay", "--destination", "audit", "--yes");
  await assertStreamHolds(gateway, ["a"], "AUDIT");
});

Deno.test("an unknown outcome is repeated only with --accept-duplicate-risk, under the same id", async () => {
  await using crm = startReceiver(() => "hang");
  const deliver = [{ name: "crm", ...webhook(crm, { timeout: "200ms" }), retry: { on_unknown: "hold" } }];
  await using gateway = await start({ orders: { deliver } });
  await gateway.deliver({ id: "evt_1" });
  crm.respond = answer(200);

  assert.deepEqual((await summary(gateway, 1, "replay", "evt_1", "--again")).problems, { held: 1 });
  assert.equal(crm.requests.length, 1);
  await gateway.json("replay", "evt_1", "--accept-duplicate-risk");
  const [first, second] = crm.requests.map(({ headers }) => headers["webhook-id"]);
  assert.deepEqual([crm.requests.length, second], [2, first]);
});

Deno.test("an http_request is replayed by its id, and never by a filter", async () => {
  await using upstream = startReceiver(answer(500));
  await using gateway = await start({ orders: { http_request: { url: upstream.url } } });
  await gateway.deliver({ id: "evt_1" });
  upstream.respond = answer(200);

  const skipped = await summary(gateway, 1, "replay", "--flow", "orders", "--accept-duplicate-risk", "--yes");
  assert.deepEqual([skipped.problems, upstream.requests.length], [{ upstream: 1 }, 1]);
  await gateway.json("replay", "evt_1", "--accept-duplicate-risk");
  assert.equal(upstream.requests.length, 2);
});

Deno.test("a replay of a failed delivery gives it its whole time for retries again", async () => {
  await using crm = startReceiver(answer(500));
  const flow = (retry) => ({ deliver: [{ name: "crm", ...webhook(crm), retry }] });
  await using gateway = await start({ orders: flow(NO_RETRIES) });
  await gateway.deliver({ id: "evt_1" });
  await gateway.database
    .sql`update hookjet.events set story = jsonb_set(story::jsonb, '{deliveries,0,failingSince}', '1')::json`;
  rewriteFlow(gateway, "orders", flow({ for: "1h", first_delay: "10m" }));

  assert.deepEqual((await summary(gateway, 1, "replay", "evt_1")).problems, { failed: 1 });
  assert.equal((await gateway.show("evt_1")).state, "retrying");
});

Deno.test("events whose bodies are gone are counted, the rest are replayed, and it exits 1", async () => {
  await using gateway = await start({ orders: { deliver: [BUS] } });
  const { id } = await gateway.deliver({ id: "evt_old" });
  await gateway.deliver({ id: "evt_new" });
  await gateway.database.sql`delete from hookjet.bodies where event_id = ${id}`;

  const { changed, problems } = await summary(gateway, 1, "replay", "--again", "--yes");
  assert.deepEqual([changed, problems], [1, { pruned: 1 }]);
  await assertStreamHolds(gateway, ["evt_old", "evt_new", "evt_new"]);
});

Deno.test("a bulk replay keeps within a webhook's concurrency, and delivers everything itself", async () => {
  let [open, most] = [0, 0];
  await using crm = startReceiver(answer(500));
  const deliver = [{ name: "crm", ...webhook(crm, { concurrency: 4 }), retry: NO_RETRIES }];
  await using gateway = await start({ orders: { deliver } });
  for (const id of numbered(60)) await gateway.deliver({ id });
  await gateway.stop();
  crm.respond = async () => {
    most = Math.max(most, ++open);
    await new Promise((resolve) => setTimeout(resolve, 10));
    open--;
    return new Response("ok");
  };
  assert.equal((await summary(gateway, 0, "replay", "--state", "failed", "--yes")).changed, 60);
  assert.ok(most <= 4);
});

for (const signal of ["SIGINT", "SIGKILL"]) {
  Deno.test(`a replay cut short by ${signal} resumes, and every event is repeated exactly once`, async () => {
    await using gateway = await start({ orders: { deliver: [BUS] } });
    const ids = numbered(1200);
    await deliverAll(gateway, ids);
    await gateway.stop();

    const args = ["replay", "--since", "1h", "--again", "--yes"];
    await using first = inBackground(gateway, ...args, "--rate", "20");
    await gateway.nats.waitForMessages(ids.length + 5);
    first.signal(signal);
    const { code, stderr } = await first.result();
    assert.notEqual(code, 0);
    assert.ok((await gateway.nats.messages()).length < 2 * ids.length);

    await gateway.json(...args, "--resume", /--resume (\d+)/.exec(stderr)[1]);
    await assertStreamHolds(gateway, [...ids, ...ids]);
  });
}

Deno.test("on a terminal a replay shows its count and waits for a yes", async () => {
  await using gateway = await start({ orders: { deliver: [BUS] } });
  await deliverAll(gateway, numbered(3));

  const declined = await onTerminal(gateway, "replay --again", "n\n");
  assert.match(declined.stdout, /Would replay 3 events[^]*Nothing was changed/);
  assert.deepEqual([declined.code, (await gateway.nats.messages()).length], [1, 3]);
  const accepted = await onTerminal(gateway, "replay --again --rate 5", "y\n");
  assert.match(accepted.stdout, /of 3 events[^]*Replayed 3 events/);
  assert.deepEqual([accepted.code, (await gateway.nats.messages()).length], [0, 6]);
});

Deno.test("a dead-lettered or dismissed event is replayed only by someone who asks for it", async () => {
  await using crm = startReceiver(answer(500));
  const failing = { name: "crm", ...webhook(crm), retry: NO_RETRIES };
  await using gateway = await start({
    orders: { deliver: [{ ...failing, dead_letter: stream("DEAD") }] },
    refunds: { deliver: [failing] },
  });
  await gateway.deliver({ id: "evt_dead" });
  await gateway.deliver({ id: "evt_unwanted", flow: "refunds" });
  await gateway.json("dismiss", "evt_unwanted");
  await eventually(async () => senderIds(await gateway.nats.messages("DEAD")).length === 1);
  crm.respond = answer(200);
  crm.requests.length = 0;

  await gateway.json("replay", "--since", "1h", "--again", "--yes");
  await gateway.json("replay", "evt_unwanted");
  assert.equal(crm.requests.length, 0);
  await gateway.json("replay", "--state", "resolved", "--yes");
  await gateway.json("replay", "evt_unwanted", "--again");
  assert.deepEqual(crm.requests.map(({ headers }) => headers["hookjet-event-id"]), [
    "evt_dead",
    "evt_unwanted",
  ]);
});
