import assert from "node:assert/strict";
import { MAX_ATTEMPT } from "../../src/core/limits.ts";
import { identityOf, mac, outcome, request, senderFor, single } from "./support.ts";

const hookdeck = senderFor({ provider: "hookdeck" });
const via = (provider, more) => senderFor({ provider, via: "hookdeck", ...more });

function delivery(value, headers = {}, prefix = "x-hookdeck") {
  const body = JSON.stringify(value);
  const own = { [`${prefix}-signature`]: mac("secret", body, "base64"), [`${prefix}-eventid`]: "evt_hd" };
  return request(body, { ...own, ...headers });
}

Deno.test("through Hookdeck, the signature is Hookdeck's and the identity the provider's, however old", () => {
  const incoming = delivery({ id: "evt_1", type: "a.b", account: "acct" }, {
    "stripe-signature": "t=1,v1=0",
  });
  assert.equal(outcome(via("stripe"), incoming), "verified");
  assert.deepEqual(
    identityOf(via("stripe"), incoming),
    identityOf(senderFor({ provider: "stripe" }), incoming),
  );
  assert.equal(outcome(via("linear"), delivery({ webhookTimestamp: 1 })), "verified");
});

Deno.test("what Hookdeck marks as not verified is refused, unless the flow opts out", () => {
  const marked = (mark) => delivery({ id: "e" }, { "x-hookdeck-verified": mark });
  assert.equal(outcome(via("stripe"), marked("true")), "verified");
  assert.match(via("stripe").verify(marked("false"), 0).message, /allow_unverified/);
  assert.equal(outcome(via("stripe", { allow_unverified: true }), marked("false")), "verified");
  assert.equal(outcome(hookdeck, marked("false")), "verified");
});

Deno.test("Hookdeck's id stands in only where the provider may have none", () => {
  assert.equal(identityOf(via("twilio"), delivery({})).senderId, "evt_hd");
  assert.equal(single(via("stripe"), delivery({})).refusal.outcome, "no_event_id");
  assert.equal(single(hookdeck, request({})).refusal.outcome, "no_event_id");
});

Deno.test("an id header that only the provider signed is doubted behind Hookdeck", () => {
  const incoming = delivery({}, { "webhook-id": "m" });
  assert.equal(identityOf(senderFor({ provider: "svix" }), incoming).fingerprint, undefined);
  assert.equal(typeof identityOf(via("svix"), incoming).fingerprint, "number");
});

Deno.test("Hookdeck's secret never signs a provider's challenge", () => {
  const { reply } = via("zoom").read(
    delivery({ event: "endpoint.url_validation", payload: { plainToken: "p" } }),
  );
  assert.equal(reply.body, '{"outcome":"handshake"}');
});

Deno.test("a provider's retries, timeout and status do not apply behind Hookdeck", () => {
  const facts = (
    { hookdeck, retries, timeoutMs, successStatus },
  ) => [hookdeck, retries, timeoutMs, successStatus];
  assert.deepEqual(facts(senderFor({ provider: "github" })), [false, false, 10_000, undefined]);
  assert.deepEqual(facts(senderFor({ provider: "discord" })), [false, true, 3000, 204]);
  for (const name of ["github", "discord"]) {
    assert.deepEqual(facts(via(name)), [true, true, undefined, undefined]);
  }
});

Deno.test("a white-label prefix replaces x-hookdeck in every header", () => {
  for (const header_prefix of ["X-Acme", "x-acme-"]) {
    const sender = senderFor({ provider: "hookdeck", header_prefix });
    const incoming = delivery({}, { "x-acme-attempt-count": "2" }, "x-acme");
    assert.equal(outcome(sender, incoming), "verified");
    assert.equal(sender.deliveryId(incoming.headers), "evt_hd");
    assert.equal(sender.attempt(incoming.headers).number, 2);
    assert.equal(outcome(sender, delivery({})), "not_signed");
  }
});

Deno.test("an attempt number counts only if it is whole and within the limit", () => {
  const read = (count) => hookdeck.attempt(new Headers({ "x-hookdeck-attempt-count": count })).number;
  assert.deepEqual(["0", "7", `${MAX_ATTEMPT}`].map(read), [0, 7, MAX_ATTEMPT]);
  for (const count of [`${MAX_ATTEMPT + 1}`, "-1", "1.5", "1e3", "", "1, 2"]) {
    assert.equal(read(count), undefined);
  }
});

Deno.test("a person's retry is recognised, and only on Hookdeck flows", () => {
  const headers = (trigger) =>
    new Headers({ "x-hookdeck-attempt-trigger": trigger, "x-hookdeck-attempt-count": "2" });
  assert.deepEqual(
    ["MANUAL", "BULK_RETRY", "AUTOMATIC", "UNPAUSE"].map((trigger) =>
      via("stripe").attempt(headers(trigger)).manual
    ),
    [true, true, false, false],
  );
  assert.deepEqual(senderFor({ provider: "stripe" }).attempt(headers("MANUAL")), { manual: false });
});

Deno.test("a test event can be signed for a public-key provider behind Hookdeck", () => {
  const sender = via("sendgrid");
  const { body, headers } = sender.sign({ url: "http://127.0.0.1/in", id: "a", type: "open", attempt: 3 });
  const incoming = request(body, headers);
  assert.equal(outcome(sender, incoming), "verified");
  assert.equal(sender.attempt(incoming.headers).number, 3);
  assert.equal(sender.read(incoming).children[0].identity.type, "open");
});
