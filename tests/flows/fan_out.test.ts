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

const [first, second, third] = [startReceiver(), startReceiver(), startReceiver()];
const three = (retry) =>
  Object.entries({ first, second, third }).map(([name, receiver]) => ({ name, ...webhook(receiver), retry }));
const skip = { delivery_failure_policy: "skip_failed" };

const gateway = await serve({
  ordered: { deliver: three(NOT_SOON) },
  together: { ...skip, deliver: three(NOT_SOON) },
  eager: { ...skip, deliver: three(QUICKLY) },
  strict: { ...skip, deliver: three(NOT_SOON), responses: { partial_failure: { status: 503 } } },
  twice: { deliver: [{ name: "one", ...stream("TWICE") }, { name: "two", ...stream("TWICE") }] },
  mixed: {
    deliver: [
      { name: "first", ...webhook(first), delivery_mode: "async", retry: QUICKLY },
      { name: "bus", ...stream("MIXED") },
    ],
  },
  later: { deliver: [{ name: "first", ...webhook(first), delivery_mode: "async", retry: NOT_SOON }] },
});

const counts = (id) => [first, second, third].map((receiver) => requestsFor(receiver, id).length);

Deno.test.beforeEach(() => {
  for (const receiver of [first, second, third]) receiver.respond = answer(200);
});

Deno.test("stop_on_failure calls each destination only after the one before it has confirmed", async () => {
  const steps = [];
  for (const [name, receiver] of Object.entries({ first, second, third })) {
    receiver.respond = async () => {
      steps.push(`${name} asked`);
      await gateway.request("/healthz");
      steps.push(`${name} answered`);
      return new Response();
    };
  }
  assertReply(await gateway.deliver({ flow: "ordered" }), 200, "dispatched");
  assert.deepEqual(
    steps,
    ["first", "second", "third"].flatMap((name) => [`${name} asked`, `${name} answered`]),
  );
});

Deno.test("under stop_on_failure a dead destination fails the request and strands no later one", async () => {
  second.respond = answer(500);
  // The reply is in the ledger by the time the third is called only if the request stopped before it.
  let outcomeWhenCalled;
  third.respond = async () => {
    outcomeWhenCalled = (await storyOf(gateway, "stranded")).attempts[0].outcome;
    return new Response();
  };
  const reply = await gateway.deliver({ flow: "ordered", id: "stranded" });
  assertReply(reply, 503, "publish_error");
  assert.match(reply.message, /"second": it answered 500.*kept and will be retried/);

  await waitForDelivery(gateway, "stranded", "third", "delivered");
  assert.equal(outcomeWhenCalled, "publish_error");
  assert.deepEqual(counts("stranded"), [1, 1, 1]);
});

for (
  const [flow, status, outcome] of [["ordered", 503, "publish_error"], ["together", 202, "partial_failure"]]
) {
  Deno.test(`a sender's retry after a partial fan-out reaches only the missed destination (${flow})`, async () => {
    const id = `partial_${flow}`;
    second.respond = answer(500);
    assertReply(await gateway.deliver({ flow, id }), status, outcome);
    await waitForDelivery(gateway, id, "third", "delivered");

    second.respond = answer(200);
    assertReply(await redeliver(gateway, { flow, id, attempt: 2 }), 200, "dispatched");
    assertReply(await gateway.deliver({ flow, id, attempt: 3 }), 200, "dispatched");
    assert.deepEqual(counts(id), [1, 2, 1]);
  });
}

Deno.test("skip_failed calls every destination at once", async () => {
  for (const receiver of [first, second, third]) {
    receiver.respond = () => eventually(() => counts("at_once").every(Boolean)).then(() => new Response());
  }
  assertReply(await gateway.deliver({ flow: "together", id: "at_once" }), 200, "dispatched");
});

Deno.test("skip_failed is a failure when no destination confirms", async () => {
  for (const receiver of [first, second, third]) receiver.respond = answer(500);
  assertReply(await gateway.deliver({ flow: "together", id: "none" }), 503, "publish_error");
  assert.deepEqual(counts("none"), [1, 1, 1]);
});

Deno.test("the destination that a 202 partial_failure hid gets the event with no sender retry", async () => {
  second.respond = answer(500);
  assertReply(await gateway.deliver({ flow: "eager", id: "hidden" }), 202, "partial_failure");
  second.respond = answer(200);
  await gateway.waitForState("hidden", "delivered");
  const [firsts, seconds, thirds] = counts("hidden");
  assert.deepEqual([firsts, seconds > 1, thirds], [1, true, 1]);
});

Deno.test("a flow can show a partial failure to its sender", async () => {
  third.respond = answer(500);
  assertReply(await gateway.deliver({ flow: "strict" }), 503, "partial_failure");
});

Deno.test("two destinations on one stream each get their message", async () => {
  assertReply(await gateway.deliver({ flow: "twice", id: "both" }), 200, "dispatched");
  assert.deepEqual(senderIds(await gateway.nats.messages("TWICE")), ["both", "both"]);
});

Deno.test("an async destination that fails neither fails the request nor stops those after it", async () => {
  first.respond = answer(500);
  assertReply(await gateway.deliver({ flow: "mixed", id: "mixed" }), 200, "dispatched");
  await eventually(() => counts("mixed")[0] >= 2);
  first.respond = answer(200);
  await gateway.waitForState("mixed", "delivered");
  assert.deepEqual(senderIds(await gateway.nats.messages("MIXED")), ["mixed"]);
});

Deno.test("an async event is in Postgres and acknowledged while its destination is still thinking", async () => {
  const { promise, resolve } = Promise.withResolvers();
  first.respond = () => promise;
  const reply = await gateway.deliver({ flow: "later", id: "thinking", body: '{"n":1}' });
  assertReply(reply, 202, "queued");
  const [{ body }] = await gateway.database.sql`select body from hookjet.bodies where event_id = ${reply.id}`;
  assert.equal(body.toString(), '{"n":1}');

  resolve(new Response());
  await gateway.waitForState("thinking", "delivered");
  assertReply(await redeliver(gateway, { flow: "later", id: "thinking" }), 200, "duplicate");
  assert.deepEqual(counts("thinking"), [1, 0, 0]);
});
