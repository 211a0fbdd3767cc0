import assert from "node:assert/strict";
import { sign as githubSign } from "@octokit/webhooks-methods";
import { Webhook } from "standardwebhooks";
import Stripe from "stripe";
import twilio from "twilio";
import { signStandardWebhooks, standardWebhooksKey } from "../../src/core/signature.ts";
import { FORM, NOW, outcome, PUBLIC_URL, request, senderFor, textOf, withByteChanged } from "./support.ts";

const BODY = '{ "id": "evt_1", "note": "naïve ☃ 😀" }\n';
const WHSEC = `whsec_${btoa("a key of twenty-four bytes")}`;

function assertOnlyIntactPasses(sender, incoming) {
  assert.equal(outcome(sender, incoming), "verified");
  assert.equal(outcome(sender, withByteChanged(incoming, 10)), "bad_signature");
}

Deno.test("what GitHub's package signs is accepted", async () => {
  const headers = { "x-hub-signature-256": await githubSign("secret", BODY) };
  assertOnlyIntactPasses(senderFor({ provider: "github" }), request(BODY, headers));
});

Deno.test("what Stripe's package signs is accepted", async () => {
  const signature = await Stripe.webhooks.generateTestHeaderStringAsync({
    payload: BODY,
    secret: WHSEC,
    timestamp: NOW / 1000,
  });
  const sender = senderFor({ provider: "stripe" }, { secrets: [WHSEC] });
  assertOnlyIntactPasses(sender, request(BODY, { "stripe-signature": signature }));
});

Deno.test("what the Standard Webhooks package signs is accepted, and is what hookjet signs", () => {
  const signature = new Webhook(WHSEC).sign("msg_1", new Date(NOW), BODY);
  const incoming = request(BODY, {
    "webhook-id": "msg_1",
    "webhook-timestamp": String(NOW / 1000),
    "webhook-signature": signature,
  });
  assertOnlyIntactPasses(senderFor({ provider: "standard_webhooks" }, { secrets: [WHSEC] }), incoming);
  assert.equal(
    signStandardWebhooks(standardWebhooksKey(WHSEC), "msg_1", NOW / 1000, incoming.body),
    signature,
  );
});

Deno.test("what Twilio's package signs is accepted, with a query, repeated fields and either port", () => {
  const fields = { To: "+1 555", Body: "naïve & ☃", Media: ["b", "a", "b"], lower: "" };
  const body = "To=%2B1+555&Body=na%C3%AFve+%26+%E2%98%83&Media=b&Media=a&Media=b&lower=";
  const sender = senderFor({ provider: "twilio", public_url: PUBLIC_URL });
  for (const url of [PUBLIC_URL, "https://hooks.example.com:443/in"]) {
    const signature = twilio.getExpectedTwilioSignature("secret", `${url}?a=1%202`, fields);
    const headers = { ...FORM, "x-twilio-signature": signature };
    assertOnlyIntactPasses(sender, request(body, headers, "http://127.0.0.1/in?a=1%202"));
  }
});

Deno.test("Twilio's package accepts the JSON request that hookjet signs", () => {
  const { url, headers, body } = senderFor({ provider: "twilio", public_url: PUBLIC_URL })
    .sign({ url: "http://127.0.0.1/in", id: "1", body: new TextEncoder().encode(BODY) });
  const called = PUBLIC_URL + new URL(url).search;
  assert.ok(twilio.validateRequestWithBody("secret", headers["x-twilio-signature"], called, textOf(body)));
});
