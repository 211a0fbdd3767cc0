// Each provider's signature, written out from its documentation with no help from src/.

import { Buffer } from "node:buffer";
import { generateKeyPairSync, sign } from "node:crypto";
import { FORM, mac, PUBLIC_URL } from "./support.ts";

const seconds = (ms) => String(Math.floor(ms / 1000));
const whsec = (name) => ({ secret: `whsec_${btoa(name)}`, signer: name });

function ed25519(encoding, prefix = "") {
  return () => {
    const { publicKey, privateKey } = generateKeyPairSync("ed25519");
    const raw = publicKey.export({ format: "der", type: "spki" }).subarray(-32);
    return { secret: prefix + raw.toString(encoding), signer: privateKey };
  };
}

function standard(family, signature = (key, text) => `v1,${mac(key, text, "base64")}`) {
  return (key, body, ms) => ({
    [`${family}-id`]: "msg_1",
    [`${family}-timestamp`]: seconds(ms),
    [`${family}-signature`]: `v9,unknown ${signature(key, `msg_1.${seconds(ms)}.${body}`)}`,
  });
}

const hub = (key, body) => ({ "x-hub-signature-256": `sha256=${mac(key, body)}` });

/** `identity` is the sender's id, the type and the tenant. `coversBody: false` is a bare credential. */
export const CASES = {
  hookdeck: {
    body: { any: 1 },
    sign: (key, body) => ({ "x-hookdeck-signature": mac(key, body, "base64") }),
    headers: { "x-hookdeck-eventid": "evt_1" },
    identity: ["evt_1", undefined, undefined],
  },
  github: {
    body: { action: "opened", installation: { id: 42 } },
    sign: hub,
    headers: { "x-github-delivery": "d-1", "x-github-event": "issues" },
    identity: ["d-1", "issues.opened", "42"],
  },
  stripe: {
    body: { id: "evt_1", type: "invoice.paid", account: "acct_1" },
    sign: (key, body, ms) => ({
      "stripe-signature": `t=${seconds(ms)},v1=00,v1=${mac(key, `${seconds(ms)}.${body}`)},v0=ff`,
    }),
    windowMs: 300_000,
    identity: ["evt_1", "invoice.paid", "acct_1"],
  },
  shopify: {
    body: { id: 1 },
    sign: (key, body) => ({ "x-shopify-hmac-sha256": mac(key, body, "base64") }),
    headers: {
      "x-shopify-webhook-id": "w-1",
      "x-shopify-topic": "orders/paid",
      "x-shopify-shop-domain": "a.b",
    },
    identity: ["w-1", "orders/paid", "a.b"],
  },
  "shopify without x-": {
    body: { id: 1 },
    sign: (key, body) => ({ "shopify-hmac-sha256": mac(key, body, "base64") }),
    headers: { "shopify-webhook-id": "w-1", "shopify-topic": "Product", "shopify-shop-domain": "a.b" },
    identity: ["w-1", "Product", "a.b"],
  },
  slack: {
    body: { type: "event_callback", event_id: "Ev1", team_id: "T1", event: { type: "message" } },
    sign: (key, body, ms) => ({
      "x-slack-request-timestamp": seconds(ms),
      "x-slack-signature": `v0=${mac(key, `v0:${seconds(ms)}:${body}`)}`,
    }),
    windowMs: 300_000,
    identity: ["Ev1", "message", "T1"],
  },
  standard_webhooks: {
    keys: whsec,
    body: { type: "user.created" },
    sign: standard("webhook"),
    windowMs: 300_000,
    identity: ["msg_1", "user.created", undefined],
  },
  "standard_webhooks v1a": {
    keys: ed25519("base64", "whpk_"),
    body: { type: "user.created" },
    sign: standard("webhook", (key, text) => `v1a,${sign(null, Buffer.from(text), key).toString("base64")}`),
    windowMs: 300_000,
    identity: ["msg_1", "user.created", undefined],
  },
  svix: {
    keys: whsec,
    body: { type: "user.created" },
    sign: standard("svix"),
    windowMs: 300_000,
    identity: ["msg_1", "user.created", undefined],
  },
  twilio: {
    source: { public_url: PUBLIC_URL },
    body: "To=1&AccountSid=AC1",
    sign: (key) => ({ "x-twilio-signature": mac(key, `${PUBLIC_URL}AccountSidAC1To1`, "base64", "sha1") }),
    headers: { ...FORM, "i-twilio-idempotency-token": "t-1" },
    identity: ["t-1", undefined, "AC1"],
  },
  "twilio with SHA-256": {
    source: { public_url: PUBLIC_URL },
    body: "To=1",
    sign: (key) => ({ "x-twilio-signature": mac(key, `${PUBLIC_URL}To1`, "base64") }),
    headers: {
      ...FORM,
      "i-twilio-idempotency-token": "t-1",
      "x-twilio-webhooks-signature-settings": "key=k,algorithm=HMAC_SHA256",
    },
    identity: ["t-1", undefined, undefined],
  },
  gitlab: {
    body: { object_kind: "push", project: { path_with_namespace: "a/b" } },
    sign: (key) => ({ "x-gitlab-token": key }),
    coversBody: false,
    headers: { "idempotency-key": "k-1" },
    identity: ["k-1", "push", "a/b"],
  },
  "gitlab with a signing token": {
    keys: whsec,
    body: { object_kind: "push" },
    sign: standard("webhook"),
    windowMs: 300_000,
    identity: ["msg_1", "push", undefined],
  },
  paddle: {
    body: { event_id: "evt_1", notification_id: "ntf_1", event_type: "price.created" },
    sign: (key, body, ms) => ({
      "paddle-signature": `ts=${seconds(ms)};h1=${mac(key, `${seconds(ms)}:${body}`)};h1=00`,
    }),
    windowMs: 5000,
    identity: ["evt_1", "price.created", undefined],
  },
  linear: {
    body: (ms) => ({
      type: "Issue",
      action: "create",
      organizationId: "o-1",
      webhookTimestamp: ms,
      data: { webhookTimestamp: 0 },
    }),
    sign: (key, body) => ({ "linear-signature": mac(key, body) }),
    headers: { "linear-delivery": "d-1" },
    windowMs: 60_000,
    identity: ["d-1", "Issue.create", "o-1"],
  },
  discord: {
    source: { tolerance: "1h" },
    keys: ed25519("hex"),
    body: { type: 2, id: "1001", token: "t", guild_id: "9" },
    sign: (key, body, ms) => ({
      "x-signature-timestamp": seconds(ms),
      "x-signature-ed25519": sign(null, Buffer.from(seconds(ms) + body), key).toString("hex"),
    }),
    windowMs: 3_600_000,
    identity: ["1001", "interaction", "9"],
  },
  sendgrid: {
    keys() {
      const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
      return { secret: publicKey.export({ format: "pem", type: "spki" }), signer: privateKey };
    },
    body: [{ sg_event_id: "sg-1", event: "open" }],
    sign: (key, body, ms) => ({
      "x-twilio-email-event-webhook-timestamp": seconds(ms),
      "x-twilio-email-event-webhook-signature": sign("sha256", Buffer.from(seconds(ms) + body), key)
        .toString("base64"),
    }),
    windowMs: 48 * 3_600_000,
    identity: ["sg-1", "open", undefined],
  },
  meta: {
    body: {
      object: "waba",
      entry: [{ id: "7", changes: [{ field: "messages", value: { messages: [{ id: "m" }] } }] }],
    },
    sign: hub,
    identity: ["the body's hash", "waba.messages", "7"],
  },
  zoom: {
    body: { event: "meeting.ended", event_ts: 1, payload: { account_id: "a-1" } },
    sign: (key, body, ms) => ({
      "x-zm-request-timestamp": seconds(ms),
      "x-zm-signature": `v0=${mac(key, `v0:${seconds(ms)}:${body}`)}`,
    }),
    windowMs: 2 * 3_600_000,
    identity: ["the body's hash", "meeting.ended", "a-1"],
  },
  "zoom in milliseconds": {
    body: { event: "meeting.ended", event_ts: 1 },
    sign: (key, body, ms) => ({
      "x-zm-request-timestamp": String(ms),
      "x-zm-signature": `v0=${mac(key, `v0:${ms}:${body}`)}`,
    }),
    windowMs: 2 * 3_600_000,
    identity: ["the body's hash", "meeting.ended", undefined],
  },
  hubspot: {
    source: { public_url: PUBLIC_URL },
    url: "http://127.0.0.1/in?to=a%40b%20c",
    body: [{ eventId: 5, portalId: 6, subscriptionType: "deal.creation" }],
    sign: (key, body, ms) => ({
      "x-hubspot-request-timestamp": String(ms),
      "x-hubspot-signature-v3": mac(key, `POST${PUBLIC_URL}?to=a@b%20c${body}${ms}`, "base64"),
    }),
    windowMs: 300_000,
    identity: ["5", "deal.creation", "6"],
  },
  square: {
    source: { public_url: PUBLIC_URL },
    body: { event_id: "e-1", type: "payment.updated", merchant_id: "M1" },
    sign: (key, body) => ({ "x-square-hmacsha256-signature": mac(key, PUBLIC_URL + body, "base64") }),
    identity: ["e-1", "payment.updated", "M1"],
  },
  twitch: {
    body: { subscription: { type: "channel.follow", condition: { broadcaster_user_id: "12" } } },
    sign(key, body, ms) {
      const time = new Date(ms).toISOString().replace("Z", "000001Z");
      return {
        "twitch-eventsub-message-id": "m-1",
        "twitch-eventsub-message-timestamp": time,
        "twitch-eventsub-message-signature": `sha256=${mac(key, `m-1${time}${body}`)}`,
      };
    },
    windowMs: 600_000,
    identity: ["m-1", "channel.follow", "12"],
  },
  hmac: {
    source: { header: "X-Check" },
    body: { a: 1 },
    sign: (key, body) => ({ "x-check": mac(key, body).toUpperCase() }),
  },
  "hmac with every option": {
    source: {
      header: "x-check",
      algorithm: "sha512",
      encoding: "base64url",
      prefix: "v2=",
      signed: "{method} {url}|{header.X-Nonce}|{body}|{timestamp}",
      public_url: PUBLIC_URL,
      timestamp_header: "x-time",
      timestamp_unit: "ms",
      tolerance: "30s",
    },
    body: { a: 1 },
    headers: { "x-nonce": "n" },
    sign: (key, body, ms) => ({
      "x-time": String(ms),
      "x-check": `v2=${mac(key, `POST ${PUBLIC_URL}|n|${body}|${ms}`, "base64url", "sha512")}`,
    }),
    windowMs: 30_000,
  },
  token: { body: {}, sign: (key) => ({ authorization: `bearer ${key}` }), coversBody: false },
  "token in another header": {
    source: { header: "x-pass" },
    body: {},
    sign: (key) => ({ "x-pass": key }),
    coversBody: false,
  },
  basic: {
    source: { username: "ann" },
    body: {},
    sign: (key) => ({ authorization: `Basic ${btoa(`ann:${key}`)}` }),
    coversBody: false,
  },
};
