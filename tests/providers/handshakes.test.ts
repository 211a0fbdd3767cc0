// What providers expect to hear: their handshakes, their success statuses, and a reply to a batch.
import assert from "node:assert/strict";
import { generateKeyPairSync, sign } from "node:crypto";
import { assertReply } from "../support/mod.ts";
import { flow, github, hmac, messagesOf, nowSeconds, post, serve, source } from "./support.ts";

const discordKeys = generateKeyPairSync("ed25519");
const sendgridKeys = generateKeyPairSync("ec", { namedCurve: "prime256v1" });
const spki = ({ publicKey }) => publicKey.export({ type: "spki", format: "der" });
const HUBSPOT_URL = "https://example.com/hooks/hubspot";
const later = {
  deliver: [{
    name: "bus",
    delivery_mode: "async",
    jetstream: { stream: "LATER", subject: "later", create: true },
  }],
};

const gateway = await serve({
  ...Object.assign({}, ...["github", "zoom", "twitch"].map((name) => flow(name, source(name)))),
  ...flow("slack", source("slack"), later),
  ...flow("meta", source("meta", { verify_token: { env: "VERIFY_TOKEN" } }), later),
  ...flow("discord", source("discord", { secret: { env: "DISCORD_KEY" } })),
  ...flow("interactions", source("discord", { secret: { env: "DISCORD_KEY" } }), {
    responses: { dispatched: { body: { type: 5 } } },
  }),
  ...flow("sendgrid", source("sendgrid", { secret: { env: "SENDGRID_KEY" } })),
  ...flow("hubspot", source("hubspot", { public_url: HUBSPOT_URL })),
}, {
  env: {
    VERIFY_TOKEN: "open-sesame",
    DISCORD_KEY: spki(discordKeys).subarray(-32).toString("hex"),
    SENDGRID_KEY: spki(sendgridKeys).toString("base64"),
  },
});

const bytes = (text) => new TextEncoder().encode(text);
const SIGNERS = {
  github: (body) => github("ping", body, { "x-github-event": "ping" }).headers,
  meta: (body) => ({ "x-hub-signature-256": `sha256=${hmac([body])}` }),
  slack: (body, at) => ({
    "x-slack-request-timestamp": at,
    "x-slack-signature": `v0=${hmac([`v0:${at}:`, body])}`,
  }),
  zoom: (body, at) => ({ "x-zm-request-timestamp": at, "x-zm-signature": `v0=${hmac([`v0:${at}:`, body])}` }),
  twitch: (body, _, at = new Date().toISOString()) => ({
    "twitch-eventsub-message-id": "m1",
    "twitch-eventsub-message-timestamp": at,
    "twitch-eventsub-message-type": "webhook_callback_verification",
    "twitch-eventsub-message-signature": `sha256=${hmac(["m1", at, body])}`,
  }),
  discord: (body, at) => ({
    "x-signature-timestamp": at,
    "x-signature-ed25519": sign(null, bytes(at + body), discordKeys.privateKey).toString("hex"),
  }),
  sendgrid: (body, at) => ({
    "x-twilio-email-event-webhook-timestamp": at,
    "x-twilio-email-event-webhook-signature": sign("sha256", bytes(at + body), sendgridKeys.privateKey)
      .toString("base64"),
  }),
  hubspot: (body, at) => ({
    "x-hubspot-request-timestamp": `${at}000`,
    "x-hubspot-signature-v3": hmac(["POST", HUBSPOT_URL, body, `${at}000`], "base64"),
  }),
};

function send(provider, value, { tampered = false, flow = provider } = {}) {
  const body = JSON.stringify(value);
  const headers = SIGNERS[provider](body, nowSeconds());
  return gateway.request(`/hooks/${flow}`, post(tampered ? `${body} ` : body, headers));
}

const recorded = async (flow) =>
  (await gateway.database.sql`select from hookjet.events where flow = ${flow}`).length;

const HANDSHAKES = [
  ["github", { zen: "hello" }, 200, '{"outcome":"handshake"}', "application/json"],
  ["slack", { type: "url_verification", challenge: "<c>" }, 200, "<c>", "text/plain"],
  ["twitch", { challenge: "<c>" }, 200, "<c>", "text/plain"],
  ["discord", { type: 0 }, 204, "", "application/json"],
  ["discord", { type: 1 }, 200, '{"type":1}', "application/json"],
  [
    "zoom",
    { event: "endpoint.url_validation", payload: { plainToken: "p" } },
    200,
    JSON.stringify({ plainToken: "p", encryptedToken: hmac(["p"]) }),
    "application/json",
  ],
];

for (const [provider, value, ...expected] of HANDSHAKES) {
  Deno.test(`${provider}'s handshake gets its ${expected[0]} only if signed, and is no event`, async () => {
    const { status, text, headers } = await send(provider, value);
    assert.deepEqual([status, text, headers.get("content-type").split(";")[0]], expected);
    assertReply(await send(provider, value, { tampered: true }), 401, "bad_signature");
    assert.equal(await recorded(provider), 0);
  });
}

Deno.test("Meta's challenge is echoed only for the right token, which is not logged", async () => {
  const greet = (token) =>
    gateway.request(`/hooks/meta?hub.mode=subscribe&hub.verify_token=${token}&hub.challenge=42`);
  const { status, text } = await greet("open-sesame");
  assert.deepEqual([status, text], [200, "42"]);
  assertReply(await greet("open-barley"), 401, "bad_signature");
  assertReply(await gateway.request("/hooks/meta"), 405, "bad_method");
  await gateway.waitForLog("request refused");
  assert.doesNotMatch(gateway.child.stderr, /open-/);
});

Deno.test("a provider that wants one success status gets it, also for queued and duplicate events", async () => {
  assertReply(await send("meta", { object: "page" }), 200, "queued");
  assertReply(await send("slack", { event_id: "Ev1" }), 200, "queued");
  for (let copy = 0; copy < 2; copy++) {
    const { status, text } = await send("discord", {
      type: 1,
      event: { type: "A", timestamp: "2026-01-01" },
    });
    assert.deepEqual([status, text], [204, ""]);
  }
  assert.equal((await messagesOf(gateway, "discord")).length, 1);
});

Deno.test("a flow's own reply body is not lost to a provider's 204", async () => {
  const { status, json } = await send("discord", { type: 2, id: "1", token: "t" }, { flow: "interactions" });
  assert.deepEqual([status, json], [200, { type: 5 }]);
});

Deno.test("SendGrid's and HubSpot's arrays are split unasked, and a regrouped retry adds only what is new", async () => {
  const children = {
    sendgrid: (id) => ({ sg_event_id: id, event: "open" }),
    hubspot: (id, attemptNumber) => ({ eventId: id, portalId: 1, subscriptionType: "open", attemptNumber }),
  };
  for (const [provider, child] of Object.entries(children)) {
    assertReply(await send(provider, [child(1, 0), child(2, 0)]), 200, "dispatched");
    const { json } = await send(provider, [child(2, 1), child(3, 0)]);
    assert.deepEqual(json.counts, { children: 2, duplicate: 1, dispatched: 1 });
    const texts = (await messagesOf(gateway, provider)).map(({ text }) => text);
    assert.deepEqual(texts.sort(), [1, 2, 3].map((id) => JSON.stringify(child(id, 0))));
    assert.equal(await recorded(provider), 3);
  }
});
