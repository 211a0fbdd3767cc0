import assert from "node:assert/strict";
import * as fc from "fast-check";
import { MAX_BATCH_CHILDREN } from "../../src/core/limits.ts";
import { childrenOf, request, senderFor, single, textOf } from "./support.ts";

const splitting = (batch, key) => senderFor({ provider: "hookdeck" }, { batch, key });
const PARENT = { "x-hookdeck-eventid": "evt" };

Deno.test("each child is its exact slice of the parent, whatever the spacing", async () => {
  const gap = fc.constantFrom("", " ", "\r\n", "\t ");
  const element = fc.oneof(
    fc.json({ maxDepth: 3, stringUnit: "grapheme" }),
    fc.constantFrom('{ "a":1.0, "a":2 }', '"\\ud800\\\\"', "9007199254740993", '"],\\""', '"\ufeff"'),
  );
  await fc.assert(
    fc.property(fc.array(element), gap, fc.boolean(), (elements, gap, nested) => {
      const array = `[${gap}${elements.join(`${gap},${gap}`)}${gap}]`;
      const body = nested ? `\ufeff{"é":[1],"a":${gap}{"b":[0],"b":${array}}}` : gap + array + gap;
      const children = childrenOf(splitting({ path: nested ? "a.b" : undefined }), request(body, PARENT));
      assert.deepEqual(children.map(({ view }) => textOf(view.body)), elements);
      assert.deepEqual(children.map(({ view }) => view.value), elements.map((text) => JSON.parse(text)));
    }),
    { seed: 1, numRuns: 200 },
  );
});

Deno.test("children under one header id are told apart by their place, even with equal bytes", () => {
  const children = childrenOf(splitting({}), request([{}, {}], PARENT));
  assert.deepEqual(children.map(({ identity }) => identity.senderId), ["evt:0", "evt:1"]);
  assert.notEqual(children[0].identity.key, children[1].identity.key);
});

Deno.test("a child with an id of its own keeps it in any parent, and one without is refused alone", () => {
  const sender = splitting({ path: "body.events" }, ["body.id"]);
  const first = childrenOf(sender, request('{"events":[{"id":9007199254740993},{}]}', PARENT));
  const second = childrenOf(sender, request('{"events":[{"id":9007199254740992},{"id":9007199254740993}]}'));
  assert.equal(first[1].refusal.outcome, "no_event_id");
  assert.deepEqual(first[0].identity, second[1].identity);
  assert.notEqual(second[0].identity.key, second[1].identity.key);
});

Deno.test("a stored child reads as it did in its batch", () => {
  for (const sender of [splitting({}), splitting({}, ["body.id"])]) {
    for (const { view, identity } of childrenOf(sender, request([{ id: 1 }, { id: 2 }], PARENT))) {
      const stored = sender.identityHeaders.map((name) => [name, view.headers.get(name)]).filter(([, text]) =>
        text
      );
      assert.deepEqual(sender.readChild(request(view.body, Object.fromEntries(stored))).identity, identity);
    }
  }
});

Deno.test("stored children whose place is unknown are still not merged", () => {
  const [first, second] = ["[1]", "[2]"].map((body) => splitting({}).readChild(request(body, PARENT)));
  assert.notEqual(first.identity.key, second.identity.key);
});

Deno.test("a batch may have as many children as the limit, and no more", () => {
  const batchOf = (count) => splitting({}).read(request(Array(count).fill(0), PARENT));
  assert.equal(batchOf(MAX_BATCH_CHILDREN).children.length, MAX_BATCH_CHILDREN);
  assert.equal(batchOf(MAX_BATCH_CHILDREN + 1).kind, "too_large");
});

Deno.test("a body with no array where the flow expects one is refused, naming the path", () => {
  const { refusal, identity } = single(splitting({ path: "events" }), request({ events: {} }, PARENT));
  assert.match(refusal.message, /^body\.events is not a JSON array/);
  assert.equal(identity.senderId, "evt");
});

Deno.test("a preset that splits takes a lone object as one event, and batch: false keeps an array whole", () => {
  for (const batch of [undefined, {}]) {
    assert.equal(single(senderFor({ provider: "hubspot" }, { batch }), request({ a: 1 })).refusal, undefined);
  }
  const whole = senderFor({ provider: "sendgrid" }, { batch: false });
  const keyOf = (...ids) => single(whole, request(ids.map((sg_event_id) => ({ sg_event_id })))).identity.key;
  assert.equal(whole.splits, false);
  assert.equal(keyOf("a", "b"), keyOf("a", "b"));
  assert.notEqual(keyOf("a", "b"), keyOf("a", "c"));
});
