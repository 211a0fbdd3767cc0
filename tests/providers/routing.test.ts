import assert from "node:assert/strict";
import { assertReply } from "../support/mod.ts";
import { flow, messagesOf, serve, source, stripe } from "./support.ts";

const WHEN = {
  money: { type: ["invoice.paid", "charge.*"] },
  live: { "type": "*.paid", "body.livemode": true },
  whale: { "body.data.amount": [100, "9007199254740993"] },
  europe: { "header.x-region": "eu-*" },
};
const gateway = await serve({
  ...flow("typed", source("stripe"), { forward_headers: ["X-Request-Id"] }),
  routed: {
    source: source("stripe"),
    deliver: Object.entries(WHEN).map(([name, when]) => (
      { name, when, jetstream: { stream: "ROUTED", subject: name, create: true } }
    )),
  },
});
const send = (flow, fields, headers) =>
  gateway.request(`/hooks/${flow}`, stripe(JSON.stringify({ id: crypto.randomUUID(), ...fields }), headers));

Deno.test("{type} always makes a valid subject, and ce-type keeps what was sent", async () => {
  const cases = [
    ["invoice.paid", "invoice.paid"],
    ["orders/create", "orders_create"],
    ["a b.*.>", "a_b._._"],
    [".a..b.", "a.b"],
    ["...", "webhook"],
    [undefined, "webhook"],
    ["é\r\nPUB x 0", "__u000d_u000aPUB_x_0"],
    ["x".repeat(5000), "x".repeat(128)],
  ];
  for (const [type] of cases) assertReply(await send("typed", { type }), 200, "dispatched");
  const messages = await messagesOf(gateway, "typed");
  assert.deepEqual(
    messages.map(({ subject }) => subject),
    cases.map(([, tokens]) => `webhooks.typed.${tokens}`),
  );
  assert.equal(decodeURIComponent(messages[2].headers["ce-type"]), "a b.*.>");
});

Deno.test("when picks destinations by type, body and header, and needs every key to match", async () => {
  const cases = [
    ['"type":"invoice.paid","livemode":true', {}, ["money", "live"]],
    ['"type":"invoice.paid","livemode":false', {}, ["money"]],
    ['"type":"charge.dispute.created"', { "x-region": "eu-west" }, ["money", "europe"]],
    ['"data":{"amount":100}', { "x-region": "us-east" }, ["whale"]],
    ['"data":{"amount":9007199254740993}', {}, ["whale"]],
    ['"data":{"amount":9007199254740992}', {}, []],
    ['"type":"invoiceXpaid"', {}, []],
  ];
  for (const [index, [fields, headers, expected]] of cases.entries()) {
    const reply = await gateway.request("/hooks/routed", stripe(`{"id":${index},${fields}}`, headers));
    assertReply(reply, 200, expected.length > 0 ? "dispatched" : "filtered");
    await gateway.waitForState(reply.id, expected.length > 0 ? "delivered" : "filtered");
    const messages = (await gateway.nats.messages("ROUTED")).filter(({ headers }) =>
      headers["ce-id"] === reply.id
    );
    assert.deepEqual(messages.map(({ subject }) => subject), expected, fields);
  }
});

Deno.test("only the headers that a flow lists travel, and none can pass for hookjet's or NATS's", async () => {
  const sent = {
    "x-request-id": "r1",
    "x-other": "no",
    "nats-rollup": "all",
    "ce-id": "no",
    "hookjet-round": "9",
  };
  const { id } = await send("typed", {}, sent);
  const headers = new Headers((await messagesOf(gateway, "typed")).at(-1).headers);
  assert.deepEqual(Object.keys(sent).map((name) => headers.get(name)), ["r1", null, null, id, "1"]);
});
