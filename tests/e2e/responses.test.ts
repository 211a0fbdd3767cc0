// The rows of the response table that the request alone decides.
import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import {
  assertNoTrace,
  assertReply,
  assertStreamHolds,
  eventually,
  hookdeck,
  hookdeckSignature,
  ORDERS_FLOW,
  RawRequest,
  SECRET,
  startGateway,
  startNats,
} from "../support/mod.ts";

const CANCELLING = { env: { HOOKJET_ALLOW_RETRY_CANCEL: "true" } };
const MAX_BODY_BYTES = 25 * 1024 * 1024;

Deno.test("a signed delivery is in the stream by the time it is answered 200", async () => {
  await using gateway = await startGateway();
  const reply = await gateway.deliver({ id: "evt_1", body: '{"total":42}' });
  const messages = await gateway.nats.messages();

  assertReply(reply, 200, "dispatched");
  assert.deepEqual(messages.map(({ subject, text }) => [subject, text]), [[
    "webhooks.orders",
    '{"total":42}',
  ]]);
  assert.equal(messages[0].headers["ce-id"], reply.id);
});

Deno.test("a trailing slash, further segments and a query all reach the same flow", async () => {
  await using gateway = await startGateway();
  const paths = ["/hooks/orders/", "/hooks/orders/eu/created", "/hooks/orders?shop=1"];
  for (const id of paths) assertReply(await gateway.request(id, hookdeck({ id })), 200, "dispatched");
  await assertStreamHolds(gateway, paths);
});

Deno.test("JSON and form content types are accepted in any letter case, with parameters", async () => {
  await using gateway = await startGateway();
  const bodies = {
    "Application/JSON; Charset=UTF-8": "{}",
    "application/cloudevents+json": "{}",
    "application/x-www-form-urlencoded;charset=utf-8": "a=1&a=2",
  };
  for (const [type, body] of Object.entries(bodies)) {
    assertReply(await gateway.deliver({ body, headers: { "content-type": type } }), 200, "dispatched");
  }
  const messages = await gateway.nats.messages();
  assert.deepEqual(
    messages.map(({ headers, text }) => [headers["content-type"], text]),
    Object.entries(bodies),
  );
});

Deno.test("a path with no flow is 404, which never cancels retries", async () => {
  await using gateway = await startGateway(CANCELLING);
  for (const path of ["/", "/hooks", "/hooks/order", "/hooks/orders2", "/metrics", "/api/events"]) {
    assertReply(await gateway.request(path, hookdeck()), 404, "no_route");
  }
  await assertNoTrace(gateway);
});

Deno.test("what no retry could mend cancels retries only where that is allowed, and is logged", async () => {
  await using cautious = await startGateway();
  await using cancelling = await cautious.another(CANCELLING);
  const rows = [
    [405, "bad_method", { method: "GET" }],
    [405, "bad_method", { ...hookdeck(), method: "DELETE" }],
    [415, "bad_content_type", hookdeck({ headers: { "content-type": "text/xml" } })],
    [400, "malformed_body", hookdeck({ body: '{"total":' })],
    [400, "malformed_body", hookdeck({ body: new Uint8Array([0x22, 0xff, 0x22]) })],
  ];
  for (const [status, outcome, request] of rows) {
    assertReply(await cautious.request("/hooks/orders", request), status, outcome);
    assertReply(await cancelling.request("/hooks/orders", request), status, outcome, { retryAfter: "-1" });
  }

  const cancellations = (gateway) => gateway.logs.filter((line) => /cancel/i.test(JSON.stringify(line)));
  await eventually(() => cancellations(cancelling).length === rows.length);
  assert.deepEqual(cancellations(cautious), []);
  await assertStreamHolds(cautious, []);
});

Deno.test("a wrong content type is 415 even unsigned, and is kept only if signed", async () => {
  await using gateway = await startGateway();
  const headers = { "content-type": "text/plain" };
  assertReply(await gateway.deliver({ headers, secret: "another" }), 415, "bad_content_type");
  assertReply(
    await gateway.deliver({ headers: { ...headers, "x-hookdeck-signature": null } }),
    415,
    "bad_content_type",
  );
  await assertNoTrace(gateway);

  assertReply(await gateway.deliver({ id: "evt_signed", headers }), 415, "bad_content_type");
  await gateway.waitForState("evt_signed", "rejected");
  await assertStreamHolds(gateway, []);
});

Deno.test("a gzipped body is refused by name, not delivered garbled", async () => {
  await using gateway = await startGateway();
  const reply = await gateway.deliver({ body: gzipSync("{}"), headers: { "content-encoding": "gzip" } });
  assertReply(reply, 415, "bad_content_type");
  assert.match(reply.message, /gzip/);
  await assertStreamHolds(gateway, []);
});

Deno.test("a body declared over the limit is 413 before any of it is sent", async () => {
  await using gateway = await startGateway(CANCELLING);
  const headers = { ...hookdeck().headers, "content-length": MAX_BODY_BYTES + 1 };
  using request = await RawRequest.open(`${gateway.url}/hooks/orders`, headers);
  assert.match(await request.reply(), /^HTTP\/1.1 413 .*retry-after: -1\r\n.*"outcome":"too_large"/is);
  await assertNoTrace(gateway);
});

Deno.test("a chunked body one byte over the limit is 413, without waiting for its end", async () => {
  await using gateway = await startGateway();
  const headers = { ...hookdeck().headers, "transfer-encoding": "chunked" };
  using request = await RawRequest.open(`${gateway.url}/hooks/orders`, headers);
  await request.write(`${MAX_BODY_BYTES.toString(16)}\r\n${" ".repeat(MAX_BODY_BYTES)}\r\n1\r\n \r\n`);
  assert.match(await request.reply(), /^HTTP\/1.1 413 .*"outcome":"too_large"/s);
  await assertNoTrace(gateway);
});

Deno.test("a body of exactly the limit reaches the stream whole", async () => {
  await using nats = await startNats({ config: "max_payload: 32MB" });
  await using gateway = await startGateway({ nats });
  const body = JSON.stringify("x".repeat(MAX_BODY_BYTES - 2));
  assertReply(await gateway.deliver({ body }), 200, "dispatched");
  assert.deepEqual((await nats.messages()).map(({ text }) => text === body), [true]);
});

Deno.test("an unsigned request is 400, stays retryable and leaves no record", async () => {
  await using gateway = await startGateway(CANCELLING);
  assertReply(await gateway.deliver({ headers: { "x-hookdeck-signature": null } }), 400, "not_signed");
  await assertNoTrace(gateway);
});

Deno.test("a signature that is wrong in any way is 401, stays retryable and leaves no record", async () => {
  await using gateway = await startGateway(CANCELLING);
  const right = hookdeckSignature("{}");
  const wrong = [
    hookdeckSignature("{}", "another"),
    hookdeckSignature("{ }"),
    right.slice(0, 20),
    right + right,
    "%%%",
  ];
  for (const signature of wrong) {
    const reply = await gateway.deliver({ body: "{}", headers: { "x-hookdeck-signature": signature } });
    assertReply(reply, 401, "bad_signature");
    assert.ok(!reply.text.includes(right) && !reply.text.includes(SECRET));
  }
  await assertNoTrace(gateway);
});

Deno.test("the signature is judged before the body, so a stranger cannot have retries cancelled", async () => {
  await using gateway = await startGateway(CANCELLING);
  assertReply(await gateway.deliver({ body: "{", secret: "another" }), 401, "bad_signature");
  await assertNoTrace(gateway);
});

Deno.test("during a rotation either signature slot may match either secret", async () => {
  const orders = ORDERS_FLOW.replace(
    /secret: .*/,
    "secret: [{ env: HOOKDECK_SIGNING_SECRET }, { file: next.txt }]",
  );
  await using gateway = await startGateway({ flows: { orders }, files: { "next.txt": "the-next-secret\n" } });
  const secondSlot = (secret) => ({ "x-hookdeck-signature-2": hookdeckSignature("{}", secret) });

  assertReply(await gateway.deliver({ id: "old" }), 200, "dispatched");
  assertReply(await gateway.deliver({ id: "next", secret: "the-next-secret" }), 200, "dispatched");
  const unknownFirst = { body: "{}", secret: "unknown" };
  assertReply(
    await gateway.deliver({ ...unknownFirst, id: "slot2", headers: secondSlot(SECRET) }),
    200,
    "dispatched",
  );
  assertReply(
    await gateway.deliver({ ...unknownFirst, headers: secondSlot("unknown too") }),
    401,
    "bad_signature",
  );
  await assertStreamHolds(gateway, ["old", "next", "slot2"]);
});

Deno.test("header_prefix replaces the prefix of every Hookdeck header", async () => {
  const orders = ORDERS_FLOW.replace("provider: hookdeck", "$&\n  header_prefix: x-acme");
  await using gateway = await startGateway({ flows: { orders } });
  assertReply(await gateway.deliver({ id: "evt_1", prefix: "x-acme" }), 200, "dispatched");
  assertReply(await gateway.deliver({ id: "evt_1", prefix: "x-acme" }), 200, "duplicate");
  assertReply(await gateway.deliver({ id: "evt_1", prefix: "x-acme", attempt: 2 }), 200, "dispatched");
  assertReply(await gateway.deliver(), 400, "not_signed");
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("a delivery with no event id, or with two, is 400 and is kept as rejected", async () => {
  await using gateway = await startGateway(CANCELLING);
  assertReply(await gateway.deliver({ id: null }), 400, "no_event_id");

  const request = hookdeck({ id: "evt_1" });
  const headers = [...Object.entries(request.headers), ["x-hookdeck-eventid", "evt_2"]];
  const twice = await gateway.request("/hooks/orders", { ...request, headers });
  assertReply(twice, 400, "no_event_id");
  assert.match(twice.message, /two|twice|several|more than one|different/i);

  assert.deepEqual((await gateway.json("events")).map(({ state }) => state), ["rejected", "rejected"]);
  await assertStreamHolds(gateway, []);
});

Deno.test("a flow without its secret is 503, never a bypass, while other flows serve", async () => {
  const locked = ORDERS_FLOW.replace("HOOKDECK_SIGNING_SECRET", "UNSET_SECRET");
  await using gateway = await startGateway({ ...CANCELLING, flows: { orders: ORDERS_FLOW, locked } });
  for (const secret of [SECRET, "", "undefined"]) {
    assertReply(await gateway.deliver({ flow: "locked", secret }), 503, "no_secret");
  }
  await assertNoTrace(gateway);
  assertReply(await gateway.deliver({ id: "evt_1" }), 200, "dispatched");
  await assertStreamHolds(gateway, ["evt_1"]);
});
