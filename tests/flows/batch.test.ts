import assert from "node:assert/strict";
import { assertReply, assertStreamHolds, eventually, senderIds, startReceiver } from "../support/mod.ts";
import { answer, NOT_SOON, QUICKLY, redeliver, requestsFor, serve, stream, webhook } from "./support.ts";

const crm = startReceiver();
const BY_ID = { replay_guard: { key: ["body.id"] } };
const toStream = (name) => ({ deliver: [{ name: "bus", ...stream(name) }] });
const toCrm = (retry) => ({ deliver: [{ name: "crm", ...webhook(crm), retry }] });

const gateway = await serve({
  exact: { batch: { path: "body.data.events" }, ...toStream("EXACT") },
  large: { batch: { mode: "shared" }, ...BY_ID, ...toStream("LARGE") },
  large_dedicated: { batch: {}, ...BY_ID, ...toStream("LARGE_DEDICATED") },
  dedicated: { batch: { mode: "dedicated" }, ...BY_ID, ...toCrm(NOT_SOON) },
  shared: { batch: { mode: "shared" }, ...BY_ID, ...toCrm(QUICKLY) },
  parked: { batch: {}, ...BY_ID, ...toCrm(NOT_SOON), on_error: { fallback: stream("PARKED") } },
});

const batchOf = (ids) => JSON.stringify(ids.map((id) => ({ id })));
const numbered = (count) => Array.from({ length: count }, (_, n) => `child_${n}`);
const calls = (...ids) => ids.map((id) => requestsFor(crm, id).length);
const failFor = (id) => ({ headers }) => answer(headers["hookjet-event-id"] === id ? 500 : 200)();

Deno.test.beforeEach(() => void (crm.respond = answer(200)));

Deno.test("each child arrives as its exact bytes from the parent, and equal children stay apart", async () => {
  const children = [
    '{ "a":1.0,\r\n "a":2 }',
    '"],\\"é😀"',
    "9007199254740993",
    "[[1e3], {}]",
    "null",
    "null",
  ];
  const body = `\ufeff{"events":[0], "data": {"events": [\n\t${children.join(" ,\n")}\n]}}`;
  const reply = await gateway.deliver({ flow: "exact", id: "parent", body });
  assertReply(reply, 200, "dispatched");
  assert.deepEqual(reply.json.counts, { children: 6, dispatched: 6 });
  assertReply(await gateway.deliver({ flow: "exact", id: "parent", body }), 200, "duplicate");

  const messages = await gateway.nats.messages("EXACT");
  assert.deepEqual(
    Object.fromEntries(messages.map(({ headers, text }) => [headers["Hookjet-Event-Id"], text])),
    Object.fromEntries(children.map((text, index) => [`parent:${index}`, text])),
  );
  assert.equal(messages.length, 6);
});

Deno.test("an empty batch is accepted, and a body with no array at the path is kept as rejected", async () => {
  const empty = await gateway.deliver({ flow: "exact", body: '{"data":{"events":[]}}' });
  assert.deepEqual([empty.status, empty.json.counts], [200, { children: 0 }]);
  const reply = await gateway.deliver({ flow: "exact", body: '{"data":{}}' });
  assertReply(reply, 400, "malformed_body");
  assert.match(reply.message, /body\.data\.events/);
  await gateway.waitForState(reply.id, "rejected");
});

Deno.test("a half-failed dedicated batch is a 502, and its retry repeats no confirmed child", async () => {
  const request = { flow: "dedicated", body: batchOf(["d1", "d2", "d3"]) };
  crm.respond = failFor("d2");
  const reply = await gateway.deliver(request);
  assertReply(reply, 502, "publish_error");
  assert.deepEqual(reply.json.counts, { children: 3, dispatched: 2, publish_error: 1 });

  crm.respond = answer(200);
  assertReply(await gateway.deliver({ ...request, attempt: 2 }), 200, "dispatched");
  assertReply(await gateway.deliver({ ...request, attempt: 3, trigger: "MANUAL" }), 200, "dispatched");
  assert.deepEqual(calls("d1", "d2", "d3"), [1, 2, 1]);
});

Deno.test("one child can be replayed alone", async () => {
  crm.respond = failFor("r2");
  assertReply(
    await gateway.deliver({ flow: "dedicated", body: batchOf(["r1", "r2"]) }),
    502,
    "publish_error",
  );
  crm.respond = answer(200);
  const { code, stderr } = await gateway.cli("replay", "r2", "--yes");
  assert.equal(code, 0, stderr);
  assert.deepEqual(calls("r1", "r2"), [1, 2]);
  assert.equal(requestsFor(crm, "r2")[1].text, '{"id":"r2"}');
});

Deno.test("a half-failed shared batch is a 200 with counts, and hookjet finishes it", async () => {
  const request = { flow: "shared", body: batchOf(["s1", "s2", "s3"]) };
  crm.respond = failFor("s2");
  const reply = await gateway.deliver(request);
  assert.deepEqual([reply.status, reply.json.counts], [200, { children: 3, queued: 3 }]);
  await eventually(() => calls("s2")[0] >= 2);
  crm.respond = answer(200);
  await gateway.waitForState("s2", "delivered");
  assert.equal((await redeliver(gateway, { ...request, attempt: 2 })).status, 200);
  assert.deepEqual(calls("s1", "s3"), [1, 1]);
});

for (const [flow, status, outcome] of [["dedicated", 400, "no_event_id"], ["shared", 200, "queued"]]) {
  Deno.test(`twins in a ${flow} batch are one event, and a different twin is kept for review`, async () => {
    const id = `twin_${flow}`;
    const reply = await gateway.deliver({
      flow,
      body: JSON.stringify([{ id }, { id }, { id, other: true }]),
    });
    assert.deepEqual([reply.status, reply.json.counts.duplicate], [200, 2]);
    await gateway.waitForState(id, "delivered");
    await gateway.waitForState(id, "rejected");
    assert.deepEqual(requestsFor(crm, id).map(({ text }) => text), [JSON.stringify({ id })]);
  });

  Deno.test(`a child with no id is kept as rejected, and the rest of its ${flow} batch arrive`, async () => {
    const reply = await gateway.deliver({ flow, body: `[{"no":"id"},{"id":"good_${flow}"}]` });
    assertReply(reply, status, outcome);
    assert.equal(reply.json.counts.no_event_id, 1);
    await gateway.waitForState(`good_${flow}`, "delivered");
    const rows = await gateway.database.sql`
      select state from hookjet.events join hookjet.bodies using (seq)
      where flow = ${flow} and convert_from(body, 'UTF8') = '{"no":"id"}'`;
    assert.deepEqual(rows.map(({ state }) => state), ["rejected"]);
  });
}

Deno.test("twins whose destination fails are never summed up as a success", async () => {
  crm.respond = answer(500);
  assertReply(await gateway.deliver({ flow: "dedicated", body: batchOf(["t", "t"]) }), 502, "publish_error");
});

Deno.test("a batch whose failed child went to the fallback is not called dispatched", async () => {
  crm.respond = failFor("p2");
  assertReply(await gateway.deliver({ flow: "parked", body: batchOf(["p1", "p2"]) }), 202, "publish_error");
  assert.deepEqual(senderIds(await gateway.nats.messages("PARKED")), ["p2"]);
});

Deno.test("10,001 children are too many, and none is stored", async () => {
  const reply = await gateway.deliver({ flow: "large", body: batchOf(numbered(10_001)) });
  assertReply(reply, 413, "too_large");
  assert.match(reply.message, /10000/);
  assert.equal((await gateway.database.sql`select from hookjet.events where flow = 'large'`).length, 0);
});

for (const flow of ["large", "large_dedicated"]) {
  Deno.test(`10,000 children, more than Postgres can lock, each arrive once (${flow})`, async () => {
    const ids = numbered(10_000);
    let attempt = 0;
    // A busy machine can need more than one request's time, and then a sender retries.
    const { json } = await eventually(async () => {
      const reply = await gateway.deliver({ flow, body: batchOf(ids), attempt: ++attempt });
      return reply.status === 200 && reply;
    }, { timeoutMs: 90_000 });
    assert.equal(json.counts.children, 10_000);
    await gateway.nats.waitForMessages(10_000, flow.toUpperCase());
    await assertStreamHolds(gateway, ids, flow.toUpperCase());
    assert.deepEqual(gateway.logs.filter(({ level }) => level === "error"), []);
  });
}
