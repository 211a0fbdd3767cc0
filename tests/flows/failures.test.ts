// What follows a destination's failure: retry, dead_letter, on_error, responses and capture_failures.
import assert from "node:assert/strict";
import { assertReply, eventually, senderIds, startReceiver } from "../support/mod.ts";
import {
  answer,
  NOT_SOON,
  QUICKLY,
  redeliver,
  requestsFor,
  serve,
  storyOf,
  stream,
  waitForDelivery,
  webhook,
} from "./support.ts";

const [crm, spare] = [startReceiver(), startReceiver()];
const toCrm = (retry, more = {}) => [{ name: "crm", ...webhook(crm), retry, ...more }];
const BRIEFLY = { ...QUICKLY, for: "300ms" };

const gateway = await serve({
  backoff: { deliver: toCrm({ first_delay: "1h", max_delay: "3h" }) },
  dead: { deliver: toCrm(BRIEFLY, { dead_letter: stream("DEAD") }) },
  dead_end: { deliver: toCrm(BRIEFLY, { dead_letter: stream("NOWHERE", false) }) },
  spent: { deliver: toCrm(BRIEFLY) },
  // Slack allows three seconds, which a hanging webhook uses up.
  hurried: {
    source: { provider: "slack", secret: { env: "HOOKDECK_SIGNING_SECRET" } },
    deliver: toCrm({ ...QUICKLY, for: "0s" }, { dead_letter: webhook(spare) }),
  },
  fallback: { deliver: toCrm(QUICKLY), on_error: { fallback: webhook(spare) } },
  both: {
    deliver: toCrm(NOT_SOON, { dead_letter: stream("LAST") }),
    on_error: { fallback: webhook(spare), respond: { status: 200, body: "parked" } },
  },
  loud: {
    deliver: toCrm(NOT_SOON),
    on_error: { fallback: webhook(spare) },
    responses: { publish_error: { status: 500 } },
  },
  shrug: { deliver: toCrm(QUICKLY), on_error: { respond: { status: 200, body: { ok: true } } } },
  custom: {
    deliver: toCrm(QUICKLY),
    responses: {
      dispatched: { headers: { "Content-Type": "text/xml", "x-count": 1 }, body: "<Response/>" },
      duplicate: { status: 204 },
      publish_error: { status: 200 },
      bad_signature: { status: 404, body: "nothing here" },
    },
  },
  private: { capture_failures: false, inspect: {}, deliver: toCrm(QUICKLY) },
});

Deno.test.beforeEach(() => {
  crm.respond = answer(500);
  spare.respond = answer(200);
});

Deno.test("the wait between tries doubles up to max_delay, with jitter", async () => {
  const waits = new Set();
  for (const [index, hours] of [1, 2, 3, 3].entries()) {
    await gateway.deliver({ flow: "backoff", id: "backoff", attempt: index + 1 });
    const { nextTryAt, errors } = await waitForDelivery(gateway, "backoff", "crm", "retrying");
    const share = (nextTryAt - errors.at(-1).at) / (hours * 3_600_000);
    assert.ok(share > 0.499 && share < 1.001, `try ${index + 1} waits ${share} of ${hours} h`);
    waits.add(share);
  }
  assert.equal(waits.size, 4);
});

Deno.test("once retries are spent, the dead letter gets the bytes, the reason and the tries", async () => {
  const body = '{ "dead": 1.0 }\n';
  assertReply(await gateway.deliver({ flow: "dead", id: "dead", body }), 503, "publish_error");
  const [{ text, headers }] = await gateway.nats.waitForMessages(1, "DEAD");
  const tries = requestsFor(crm, "dead").length;
  assert.ok(tries > 1);
  assert.deepEqual(
    [
      text,
      headers["Hookjet-Failed-Destination"],
      headers["Hookjet-Failure-Reason"],
      headers["Hookjet-Tries"],
    ],
    [body, "crm", "it answered 500", String(tries)],
  );

  await gateway.waitForState("dead", "resolved");
  assertReply(await redeliver(gateway, { flow: "dead", id: "dead", body, attempt: 2 }), 200, "duplicate");
  assert.equal(requestsFor(crm, "dead").length, tries);
});

Deno.test("if the dead letter fails too, the event waits as failed and says so", async () => {
  await gateway.deliver({ flow: "dead_end", id: "dead_end" });
  const { errors } = await waitForDelivery(gateway, "dead_end", "crm", "failed");
  assert.match(errors.at(-1).message, /dead letter failed too: no stream answers/);
});

Deno.test("with no dead letter the event waits as failed, and a sender's retry can still finish it", async () => {
  await gateway.deliver({ flow: "spent", id: "spent" });
  await gateway.waitForState("spent", "failed");
  crm.respond = answer(200);
  assertReply(await redeliver(gateway, { flow: "spent", id: "spent", attempt: 2 }), 200, "dispatched");
  await gateway.waitForState("spent", "delivered");
});

Deno.test("a dead letter gets its full time, even when the destination used up the request's", async () => {
  crm.respond = (request) =>
    requestsFor(crm, request.headers["hookjet-event-id"]).length > 1 ? answer(500)() : "hang";
  spare.respond = () => new Promise((resolve) => setTimeout(() => resolve(new Response()), 200));
  await gateway.cli("send", "hurried", "--id", "hurried");
  await waitForDelivery(gateway, "hurried", "crm", "dead_lettered");
  assert.equal(requestsFor(spare, "hurried").length, 1);
});

Deno.test("a fallback takes a failed event at once, and the destination is not tried again", async () => {
  const reply = await gateway.deliver({ flow: "fallback", id: "fallen" });
  assertReply(reply, 202, "publish_error");
  assert.equal(requestsFor(spare, "fallen")[0].headers["hookjet-failed-destination"], "crm");
  await gateway.waitForState("fallen", "resolved");
  assertReply(await gateway.deliver({ flow: "fallback", id: "fallen", attempt: 2 }), 200, "duplicate");
  assert.deepEqual([crm, spare].map((receiver) => requestsFor(receiver, "fallen").length), [1, 1]);
});

Deno.test("on_error's reply is given only if its fallback confirmed", async () => {
  const handled = await gateway.deliver({ flow: "both" });
  assert.deepEqual([handled.status, handled.text], [200, "parked"]);
  spare.respond = answer(500);
  assertReply(await gateway.deliver({ flow: "both", id: "unhandled" }), 503, "publish_error");
  await gateway.waitForState("unhandled", "retrying");
});

Deno.test("a fallback that fails does not keep a spent event from its dead letter", async () => {
  crm.respond = answer(410);
  spare.respond = answer(500);
  assertReply(await gateway.deliver({ flow: "both", id: "last" }), 503, "publish_error");
  assert.deepEqual(senderIds(await gateway.nats.waitForMessages(1, "LAST")), ["last"]);
});

Deno.test("responses.publish_error is for failures that no fallback took", async () => {
  assertReply(await gateway.deliver({ flow: "loud" }), 202, "publish_error");
  spare.respond = answer(500);
  assertReply(await gateway.deliver({ flow: "loud" }), 500, "publish_error");
});

for (const [flow, choice] of [["shrug", "on_error"], ["custom", "responses"]]) {
  Deno.test(`a failure that ${choice} answers with 200 is recorded as a failure, and still delivered`, async () => {
    assert.equal((await gateway.deliver({ flow, id: flow })).status, 200);
    const [{ outcome, status }] = (await storyOf(gateway, flow)).attempts;
    assert.deepEqual([outcome, status], ["publish_error", 200]);
    await eventually(() =>
      gateway.logs.some((line) => line.flow === flow && line.outcome === "publish_error")
    );
    crm.respond = answer(200);
    await gateway.waitForState(flow, "delivered");
  });
}

Deno.test("responses sets the status, headers and body of an outcome", async () => {
  crm.respond = answer(200);
  const { status, headers, text } = await gateway.deliver({ flow: "custom", id: "xml" });
  assert.deepEqual(
    [status, headers.get("content-type"), headers.get("x-count"), text],
    [200, "text/xml", "1", "<Response/>"],
  );
  const again = await gateway.deliver({ flow: "custom", id: "xml" });
  assert.deepEqual([again.status, again.text], [204, ""]);
  const unsigned = await gateway.deliver({ flow: "custom", secret: "another" });
  assert.deepEqual([unsigned.status, unsigned.text], [404, "nothing here"]);
});

Deno.test("capture_failures: false stores no body, so the sender's repeat is run again", async () => {
  const request = { flow: "private", id: "private", body: '{"card":"4242"}' };
  const reply = await gateway.deliver(request);
  assertReply(reply, 503, "publish_error");
  assert.match(reply.message, /Send the event again/);
  await gateway.waitForState("private", "failed");
  assertReply(await gateway.deliver({ flow: "private", body: "{not json" }), 400, "malformed_body");

  crm.respond = answer(200);
  assertReply(await gateway.deliver(request), 200, "dispatched");
  assertReply(await gateway.deliver(request), 200, "duplicate");
  assert.deepEqual(requestsFor(crm, "private").map(({ text }) => text), [request.body, request.body]);

  const { sql } = gateway.database;
  const stored =
    await sql`select from hookjet.bodies b join hookjet.events e using (seq) where flow = 'private'`;
  assert.equal(stored.length, 0);
  await eventually(async () => await gateway.database.count("inspections") === 4);
  assert.equal((await sql`select from hookjet.inspections where length(body) > 0`).length, 0);
});
