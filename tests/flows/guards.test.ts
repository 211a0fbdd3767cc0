// What stands between a verified request and its delivery: quota, schema and inspect.
import assert from "node:assert/strict";
import { assertReply, assertStreamHolds, eventually, hookdeckSignature } from "../support/mod.ts";
import { serve, stream } from "./support.ts";

const to = (name) => ({ deliver: [{ name: "bus", ...stream(name) }] });
/** Windows are fixed, so a test of counting needs one that cannot end under it. */
const AGES = "100000d";
const INVOICE = {
  type: "object",
  required: ["total"],
  properties: { lines: { type: "array", items: { properties: { email: { format: "email" } } } } },
};

const gateway = await serve({
  limited: { quota: { limit: 25, per: AGES }, ...to("LIMITED") },
  tenants: { quota: { limit: 2, per: AGES, key: ["body.shop"] }, ...to("TENANTS") },
  brief: { quota: { limit: 1, per: "1s" }, ...to("BRIEF") },
  unrefunded: { quota: { limit: 2, per: AGES }, schema: "./schemas/invoice.json", ...to("UNREFUNDED") },
  invoices: { schema: "./schemas/invoice.json", ...to("INVOICES") },
  watched: { inspect: { sample: 1 }, schema: "./schemas/invoice.json", ...to("WATCHED") },
  unwatched: { inspect: { sample: 0 }, ...to("UNWATCHED") },
  flooded: { inspect: {}, ...to("FLOODED") },
}, { files: { "schemas/invoice.json": JSON.stringify(INVOICE) } });
const { sql } = gateway.database;

Deno.test("two instances share one quota, and neither strangers nor refusals leave a mark", async () => {
  await using other = await gateway.another();
  for (let n = 0; n < 30; n++) {
    assertReply(await gateway.deliver({ flow: "limited", secret: "another" }), 401, "bad_signature");
  }
  const ids = Array.from({ length: 80 }, (_, n) => `limited_${n}`);
  const replies = await Promise.all(
    ids.map((id, n) => (n % 2 ? gateway : other).deliver({ flow: "limited", id })),
  );
  const admitted = ids.filter((_, n) => replies[n].status === 200);
  assert.equal(admitted.length, 25);
  for (const reply of replies.filter(({ status }) => status !== 200)) {
    assertReply(reply, 429, "quota_exceeded");
  }
  await assertStreamHolds(gateway, admitted, "LIMITED");
  assert.equal((await sql`select from hookjet.events where flow = 'limited'`).length, 25);
});

Deno.test("each key has a quota of its own, and requests with no key share one", async () => {
  const statuses = [];
  for (const shop of ["a", "a", "a", "b", undefined, undefined, undefined]) {
    statuses.push((await gateway.deliver({ flow: "tenants", body: JSON.stringify({ shop }) })).status);
  }
  assert.deepEqual(statuses, [200, 200, 429, 200, 200, 200, 429]);
});

Deno.test("a quota that clears soon says when, and then admits the refused event", async () => {
  const { id, reply } = await eventually(async () => {
    const id = crypto.randomUUID();
    const reply = await gateway.deliver({ flow: "brief", id });
    return reply.status !== 200 && { id, reply };
  });
  assertReply(reply, 429, "quota_exceeded", { retryAfter: "1" });
  await eventually(async () => (await gateway.deliver({ flow: "brief", id })).outcome === "dispatched");
});

Deno.test("quota spent on an invalid payload is not refunded", async () => {
  for (const n of [1, 2]) {
    assertReply(await gateway.deliver({ flow: "unrefunded", id: `u${n}` }), 400, "invalid_payload");
  }
  assertReply(await gateway.deliver({ flow: "unrefunded", body: '{"total":1}' }), 429, "quota_exceeded");
});

Deno.test("a payload that fails the schema is told the path, is kept, and gives way to a good attempt", async () => {
  const cases = [['{"lines":[]}', "/total"], [
    '{"total":1,"lines":[{},{"email":"private"}]}',
    "/lines/1/email",
  ]];
  for (const [body, path] of cases) {
    const reply = await gateway.deliver({ flow: "invoices", id: "invoice", body });
    assertReply(reply, 400, "invalid_payload");
    assert.ok(reply.message.includes(` at ${path}: `) && !reply.message.includes("private"), reply.message);
  }
  await gateway.waitForState("invoice", "rejected");

  assertReply(
    await gateway.deliver({ flow: "invoices", id: "invoice", body: '{"total":1.0}' }),
    200,
    "dispatched",
  );
  assertReply(await gateway.deliver({ flow: "invoices", id: "invoice", attempt: 2 }), 400, "invalid_payload");
  await gateway.waitForState("invoice", "delivered");
  assert.deepEqual((await gateway.nats.messages("INVOICES")).map(({ text }) => text), ['{"total":1.0}']);
});

const inspections = (flow) => sql`select * from hookjet.inspections where flow = ${flow} order by id`;

Deno.test("inspect records verified requests with their replies, and hides credentials", async () => {
  const body = '{"total":1}';
  const headers = {
    authorization: "Bearer hidden",
    cookie: "hidden",
    "x-api-key": "hidden",
    "x-colour": "red",
  };
  await gateway.deliver({ flow: "unwatched" });
  await gateway.deliver({ flow: "watched", secret: "another" });
  const good = await gateway.deliver({ flow: "watched?token=hidden", id: "seen", body, headers });
  const again = await gateway.deliver({ flow: "watched", id: "seen", body });
  const bad = await gateway.deliver({ flow: "watched", body: `"${"x".repeat(100_000)}"` });

  const rows = await eventually(async () =>
    (await inspections("watched")).length >= 3 && inspections("watched")
  );
  assert.deepEqual(
    rows.map((row) => [row.outcome, row.status, row.reply, row.body.length, row.size_bytes]),
    [
      ["dispatched", 200, good.text, 11, 11],
      ["duplicate", 200, again.text, 11, 11],
      ["invalid_payload", 400, bad.text, 65_536, 100_002],
    ],
  );
  assert.deepEqual([rows[0].headers["x-colour"], rows[0].headers.authorization], ["red", "[redacted]"]);
  const recorded = JSON.stringify(rows[0]);
  assert.ok(!recorded.includes("hidden") && !recorded.includes(hookdeckSignature(body)), recorded);
  assert.equal((await inspections("unwatched")).length, 0);
});

Deno.test("requests are served while inspections cannot be written", async () => {
  await sql.begin(async (blocker) => {
    await blocker`lock table hookjet.inspections`;
    for (let n = 0; n < 150; n++) assertReply(await gateway.deliver({ flow: "flooded" }), 200, "dispatched");
  });
  await eventually(async () => (await inspections("flooded")).length === 100);
});

Deno.test("a flow keeps only its latest 1,000 inspections", async () => {
  await sql`
    insert into hookjet.inspections (at, flow, method, path, headers, body, size_bytes, outcome, status, reply)
    select now(), 'flooded', 'POST', '/', '{}', '', 0, 'dispatched', 200, '' from generate_series(1, 1000)`;
  const { id } = await gateway.deliver({ flow: "flooded" });
  await eventually(async () => {
    const rows = await inspections("flooded");
    return rows.length === 1000 && rows.at(-1).event_id === id;
  });
});
