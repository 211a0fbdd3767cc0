import assert from "node:assert/strict";
import { assertReply, senderIds, startReceiver } from "../support/mod.ts";
import { answer, requestsFor, serve, stream, waitForDelivery } from "./support.ts";

const [upstream, closed] = [startReceiver(), startReceiver()];
await closed.stop();
const { url } = upstream;

const gateway = await serve({
  proxy: { http_request: { url, method: "PUT" }, respond: "upstream" },
  fixed: { http_request: { url }, respond: { status: 201, body: { text: "thanks" } } },
  impatient: { http_request: { url, timeout: "1s" } },
  closed: { http_request: { url: closed.url } },
  logged: { deliver: [{ name: "bus", ...stream("LOGGED") }], http_request: { url }, respond: "upstream" },
  blocked: { deliver: [{ name: "bus", ...stream("NOWHERE", false) }], http_request: { url } },
  parked: { http_request: { url }, on_error: { fallback: stream("PARKED") } },
});

const isScheduled = async (id) =>
  (await gateway.database.sql`select from hookjet.backlog where event_id = ${id} and destination <> 'bus'`)
    .length > 0;

Deno.test("respond: upstream passes the reply on, and a duplicate gets the recorded one", async () => {
  let calls = 0;
  const headers = { "content-type": "text/xml", "set-cookie": "internal=1" };
  upstream.respond = () => new Response(`<Say>é ${++calls}</Say>`, { status: 201, headers });
  for (const attempt of [1, 1, 2]) {
    const reply = await gateway.deliver({ flow: "proxy", id: "call", attempt });
    assert.deepEqual(
      [reply.status, reply.text, reply.headers.get("content-type"), reply.headers.get("set-cookie")],
      [201, "<Say>é 1</Say>", "text/xml", null],
    );
  }
  assert.deepEqual(requestsFor(upstream, "call").map(({ method, text }) => [method, text]), [
    ["PUT", '{"order":"call"}'],
  ]);
});

Deno.test("an upstream's 204 is passed on with no body", async () => {
  upstream.respond = answer(204);
  const { status, text } = await gateway.deliver({ flow: "proxy" });
  assert.deepEqual([status, text], [204, ""]);
});

Deno.test("a fixed reply is given once the upstream has confirmed, and never before", async () => {
  upstream.respond = answer(500);
  assertReply(await gateway.deliver({ flow: "fixed", id: "fixed" }), 502, "upstream_error");
  upstream.respond = answer(200);
  for (let copy = 0; copy < 2; copy++) {
    const { status, json } = await gateway.deliver({ flow: "fixed", id: "fixed" });
    assert.deepEqual([status, json], [201, { text: "thanks" }]);
  }
  assert.equal(requestsFor(upstream, "fixed").length, 2);
});

Deno.test("an unreachable upstream is a 502 that hookjet does not retry", async () => {
  const reply = await gateway.deliver({ flow: "closed" });
  assertReply(reply, 502, "upstream_error");
  await gateway.waitForState(reply.id, "failed");
  assert.equal(await isScheduled(reply.id), false);
});

Deno.test("a timeout is a 504, and since the upstream may have acted, nobody calls it again", async () => {
  upstream.respond = () => "hang";
  const reply = await gateway.deliver({ flow: "impatient", id: "slow" });
  assertReply(reply, 504, "upstream_error");
  await gateway.waitForState("slow", "unknown");
  upstream.respond = answer(200);
  assertReply(await gateway.deliver({ flow: "impatient", id: "slow", attempt: 2 }), 503, "publish_error");
  assert.deepEqual([requestsFor(upstream, "slow").length, await isScheduled(reply.id)], [1, false]);
});

Deno.test("a reply of 64 KiB is passed on, and a longer one is never passed on cut short", async () => {
  upstream.respond = () => new Response("x".repeat(65_536));
  assert.equal((await gateway.deliver({ flow: "proxy" })).text.length, 65_536);
  upstream.respond = () => new Response("x".repeat(65_537));
  const reply = await gateway.deliver({ flow: "proxy" });
  assertReply(reply, 502, "upstream_error");
  assert.match(reply.message, /over 65536 bytes/);
});

Deno.test("a sender's retry calls a failed upstream again and repeats no destination", async () => {
  const published = await gateway.nats.countPublishes("logged");
  upstream.respond = answer(503);
  assertReply(await gateway.deliver({ flow: "logged", id: "logged" }), 502, "upstream_error");
  upstream.respond = () => new Response("done");
  assert.equal((await gateway.deliver({ flow: "logged", id: "logged", attempt: 2 })).text, "done");
  assert.equal(await published(), 1);
});

Deno.test("an upstream that the request never reached is not called behind the sender's back", async () => {
  const reply = await gateway.deliver({ flow: "blocked", id: "blocked" });
  assertReply(reply, 503, "publish_error");
  await (await gateway.nats.manager()).streams.add({ name: "NOWHERE", subjects: ["nowhere"] });
  await waitForDelivery(gateway, "blocked", "bus", "delivered");
  await gateway.waitForState("blocked", "failed");
  assert.deepEqual([requestsFor(upstream, "blocked"), await isScheduled(reply.id)], [[], false]);
});

Deno.test("a fallback takes what an upstream refused", async () => {
  upstream.respond = answer(500);
  assertReply(await gateway.deliver({ flow: "parked", id: "parked" }), 202, "upstream_error");
  assert.deepEqual(senderIds(await gateway.nats.messages("PARKED")), ["parked"]);
});
