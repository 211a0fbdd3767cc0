// Which requests are one event: straight from a provider, through Hookdeck, and under a flow's own key.
import assert from "node:assert/strict";
import { assertReply } from "../support/mod.ts";
import { flow, github, messagesOf, post, serve, source, stripe } from "./support.ts";

const gateway = await serve({
  ...flow("via", source("stripe", { via: "hookdeck" })),
  ...flow("lenient", source("stripe", { via: "hookdeck", allow_unverified: true })),
  ...flow("github", source("github")),
  ...flow("scoped", source("stripe"), { replay_guard: { key: ["body.account?", "body.order"] } }),
  ...flow("anonymous", { provider: "none" }),
  ...flow("xml", { provider: "none", body: "raw" }, { replay_guard: { key: ["body"] } }),
});
const textsOf = async (flow) => (await messagesOf(gateway, flow)).map(({ text }) => text);

Deno.test("through Hookdeck, the attempts are Hookdeck's, and the id, type and tenant are the provider's", async () => {
  const request = {
    flow: "via",
    body: '{"id":"evt_stripe","type":"invoice.paid","account":"acct_1"}',
    headers: { "x-hookdeck-verified": "true", "stripe-signature": "t=1,v1=long-stale" },
  };
  assertReply(await gateway.deliver({ ...request, id: "evt_hookdeck" }), 200, "dispatched");
  assertReply(await gateway.deliver({ ...request, id: "evt_sent_twice_by_stripe" }), 200, "duplicate");
  assertReply(await gateway.deliver({ ...request, attempt: 2, trigger: "MANUAL" }), 200, "dispatched");
  assert.deepEqual(
    (await messagesOf(gateway, "via")).map(({ subject, headers }) => [
      subject,
      ...["Event-Id", "Tenant", "Round"].map((name) => headers[`Hookjet-${name}`]),
    ]),
    ["1", "2"].map((round) => ["webhooks.via.invoice.paid", "evt_stripe", "acct_1", round]),
  );
});

Deno.test("through Hookdeck, the provider's own signature is not enough", async () => {
  assertReply(await gateway.request("/hooks/via", stripe('{"id":"direct"}')), 400, "not_signed");
});

Deno.test("what Hookdeck marks as not verified is refused, unless the flow opts out", async () => {
  const request = { body: '{"id":"doubtful"}', headers: { "x-hookdeck-verified": "false" } };
  assertReply(await gateway.deliver({ flow: "via", ...request }), 401, "bad_signature");
  assert.equal(
    (await gateway.database.sql`select from hookjet.events where sender_id = 'doubtful'`).length,
    0,
  );
  assertReply(await gateway.deliver({ flow: "lenient", ...request }), 200, "dispatched");
});

Deno.test("another body under an unsigned id is kept once as rejected, and can be replayed", async () => {
  const send = (body) => gateway.request("/hooks/github", github("reused", body));
  const first = await send('{"n":1}');
  const second = await send('{"n":2}');
  assertReply(second, 200, "duplicate");
  assert.match(second.message, /kept as rejected/);
  assert.equal((await send('{"n":2}')).id, second.id);
  await gateway.waitForState(first.id, "delivered");
  await gateway.waitForState(second.id, "rejected");
  assert.equal((await gateway.waitForLog(/another body/)).senderId, "reused");
  assert.deepEqual(await textsOf("github"), ['{"n":1}']);

  const { code, stderr } = await gateway.cli("replay", second.id, "--yes");
  assert.equal(code, 0, stderr);
  assertReply(await send('{"n":2}'), 200, "duplicate");
  await gateway.waitForState(second.id, "delivered");
  assert.deepEqual(await textsOf("github"), ['{"n":1}', '{"n":2}']);
});

Deno.test("a flow's key can be scoped by tenant, and a clash under it drops nothing", async () => {
  const send = (fields) => gateway.request("/hooks/scoped", stripe(JSON.stringify({ order: 7, ...fields })));
  for (const account of ["a", "b", undefined]) assertReply(await send({ account }), 200, "dispatched");
  assertReply(await send({ account: "a" }), 200, "duplicate");
  await gateway.waitForState((await send({ account: "a", refunded: true })).id, "rejected");
  assert.equal((await textsOf("scoped")).length, 3);
});

Deno.test("a sender with no id has equal bodies kept apart", async () => {
  for (let n = 0; n < 2; n++) {
    assertReply(await gateway.request("/hooks/anonymous", post("{}")), 200, "dispatched");
  }
  assert.deepEqual(await textsOf("anonymous"), ["{}", "{}"]);
});

Deno.test("a raw body is taken unparsed, and can be its own key", async () => {
  for (const outcome of ["dispatched", "duplicate"]) {
    assertReply(
      await gateway.request("/hooks/xml", post("<a/>", { "content-type": "text/xml" })),
      200,
      outcome,
    );
  }
  assert.deepEqual(await textsOf("xml"), ["<a/>"]);
});
