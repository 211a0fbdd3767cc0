import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { CASES } from "./presets.ts";
import {
  childrenOf,
  FORM,
  identityOf,
  mac,
  NOW,
  outcome,
  PUBLIC_URL,
  request,
  senderFor,
  single,
} from "./support.ts";

const sender = (provider, options) => senderFor({ provider }, options);

function replyTo(sender, incoming) {
  const contents = sender.read(incoming);
  assert.equal(contents.kind, "handshake");
  return contents.reply;
}

Deno.test("GitHub's ping is a handshake", () => {
  assert.equal(replyTo(sender("github"), request({ zen: "z" }, { "x-github-event": "ping" })).status, 200);
});

Deno.test("GitHub's form mode gives identity and type, and leaves the bytes alone", () => {
  const headers = { ...FORM, "x-github-delivery": "d", "x-github-event": "issues" };
  const incoming = request("payload=%7B%22action%22%3A+%22closed%22%7D", headers);
  const { identity, view } = single(sender("github"), incoming);
  assert.deepEqual([identity.senderId, identity.type], ["d", "issues.closed"]);
  assert.equal(view.body, incoming.body);
});

Deno.test("Slack's URL check is echoed, and its certificate check acknowledged", () => {
  assert.equal(replyTo(sender("slack"), request({ type: "url_verification", challenge: "c" })).body, "c");
  assert.equal(replyTo(sender("slack"), request("ssl_check=1&token=t", FORM)).status, 200);
});

Deno.test("Slack's commands and interactions are known by their trigger", () => {
  const payload = JSON.stringify({ type: "block_actions", trigger_id: "2.b", team: { id: "T" } });
  const found = ["command=%2Fgo&trigger_id=1.a&team_id=T", `payload=${encodeURIComponent(payload)}`]
    .map((body) => identityOf(sender("slack"), request(body, FORM)))
    .map(({ senderId, type, tenant }) => [senderId, type, tenant]);
  assert.deepEqual(found, [["1.a", "slash_command", "T"], ["2.b", "block_actions", "T"]]);
});

Deno.test("Discord's two pings get their own answers, and an event of type 1 is no ping", () => {
  const discord = sender("discord");
  assert.deepEqual(replyTo(discord, request({ type: 0 })), {
    status: 204,
    headers: { "content-type": "application/json" },
  });
  assert.equal(replyTo(discord, request({ type: 1, id: "1" })).body, '{"type":1}');
  const event = (timestamp) => identityOf(discord, request({ type: 1, event: { type: "X", timestamp } }));
  assert.equal(event("t1").type, "X");
  assert.equal(event("t1").key, event("t1").key);
  assert.notEqual(event("t1").key, event("t2").key);
});

Deno.test("Meta's GET is answered for the verify token, and never for the app secret", () => {
  const source = { provider: "meta", verify_token: { env: "TOKEN" } };
  const meta = senderFor(source, { env: { TOKEN: "open" } });
  const get = (query) => ({ method: "GET", url: `http://127.0.0.1/in?${query}`, headers: new Headers() });
  const asking = (token) => get(`hub.mode=subscribe&hub.challenge=123&hub.verify_token=${token}`);

  assert.equal(meta.greet(asking("open")).body, "123");
  assert.equal(meta.greet(asking("secret")).outcome, "bad_signature");
  assert.equal(senderFor(source).greet(asking("")).outcome, "no_secret");
  assert.equal(meta.greet(get("a=1")), undefined);
  assert.equal(meta.greet({ ...asking("open"), method: "POST" }), undefined);
});

Deno.test("Zoom's challenge is signed with the secret that signed the request", () => {
  const body = JSON.stringify({ event: "endpoint.url_validation", payload: { plainToken: "p" } });
  for (const secret of ["new", "old"]) {
    const incoming = request(body, CASES.zoom.sign(secret, body, NOW));
    const reply = replyTo(sender("zoom", { secrets: ["new", "old"] }), incoming);
    assert.deepEqual(JSON.parse(reply.body), { plainToken: "p", encryptedToken: mac(secret, "p") });
  }
});

Deno.test("Twitch's challenge is echoed as text, and a revocation has a type of its own", () => {
  const message = (type) =>
    request({ challenge: "c", subscription: { type: "stream.online" } }, {
      "twitch-eventsub-message-type": type,
      "twitch-eventsub-message-id": "m",
    });
  const reply = replyTo(sender("twitch"), message("webhook_callback_verification"));
  assert.equal(reply.body, "c");
  assert.match(reply.headers["content-type"], /^text\/plain/);
  assert.equal(identityOf(sender("twitch"), message("revocation")).type, "revocation");
});

Deno.test("equal bytes from a sender with no stable id are never merged", () => {
  for (
    const provider of ["slack", "twilio", "gitlab", "linear", "meta", "hubspot", "hmac", "token", "none"]
  ) {
    const [first, second] = [1, 2].map(() => identityOf(sender(provider), request({ same: true })));
    assert.notEqual(first.key, second.key, provider);
  }
});

Deno.test("a Twilio signature over the URL alone vouches for no body", () => {
  const twilio = senderFor({ provider: "twilio", public_url: PUBLIC_URL });
  const headers = { "x-twilio-signature": mac("secret", PUBLIC_URL, "base64", "sha1") };
  assert.equal(outcome(twilio, request("", { ...FORM, ...headers })), "verified");
  assert.equal(outcome(twilio, request({ a: 1 }, headers)), "bad_signature");
  assert.equal(outcome(twilio, request(Uint8Array.of(0xff), { ...FORM, ...headers })), "bad_signature");
});

Deno.test("a Twilio form is checked up to 256 KiB, and not one byte more", () => {
  const twilio = senderFor({ provider: "twilio", public_url: PUBLIC_URL });
  const outcomes = [0, 1].map((extra) => {
    const value = "x".repeat(256 * 1024 - 2 + extra);
    const signature = mac("secret", `${PUBLIC_URL}a${value}`, "base64", "sha1");
    return outcome(twilio, request(`a=${value}`, { ...FORM, "x-twilio-signature": signature }));
  });
  assert.deepEqual(outcomes, ["verified", "bad_signature"]);
});

Deno.test("an unsigned webhook-id cannot rename a request that was signed under svix-id", () => {
  const svix = sender("svix", { secrets: [`whsec_${btoa("key")}`] });
  const headers = CASES.svix.sign("key", "{}", NOW);
  assert.equal(outcome(svix, request("{}", headers)), "verified");
  assert.notEqual(outcome(svix, request("{}", { ...headers, "webhook-id": "other" })), "verified");
});

Deno.test("four public-key signatures in one header are tried, and a fifth is not", () => {
  const preset = CASES["standard_webhooks v1a"];
  const { secret, signer } = preset.keys();
  const headers = preset.sign(signer, "{}", NOW);
  const outcomes = [3, 4].map((wrong) => {
    const list = `v1a,${Buffer.alloc(64).toString("base64")} `.repeat(wrong) + headers["webhook-signature"];
    return outcome(
      sender("svix", { secrets: [secret] }),
      request("{}", { ...headers, "webhook-signature": list }),
    );
  });
  assert.deepEqual(outcomes, ["verified", "bad_signature"]);
});

Deno.test("a secret that cannot be decoded is reported without being quoted, and verifies nothing", () => {
  for (const provider of ["standard_webhooks", "discord", "sendgrid", "basic"]) {
    const broken = sender(provider, { secrets: ["not*usable"] });
    assert.match(broken.secretProblems.join(), /expected/, provider);
    assert.doesNotMatch(broken.secretProblems.join(), /not\*usable/);
    assert.equal(outcome(broken, request({})), "no_secret");
    assert.throws(() => broken.sign({ url: "http://127.0.0.1/in", id: "1" }), /cannot sign/);
  }
});

Deno.test("only provider none takes an unsigned request", () => {
  assert.equal(outcome(sender("none"), request({})), "verified");
  assert.equal(outcome(senderFor({ provider: "stripe", secret: undefined }), request({})), "no_secret");
});

Deno.test("a retry that differs only in its attempt's own fields has the same fingerprint", () => {
  const linear = (webhookTimestamp, title) =>
    identityOf(sender("linear"), request({ title, webhookTimestamp }, { "linear-delivery": "d" }));
  const hubspot = (attemptNumber, title) =>
    childrenOf(sender("hubspot"), request([{ eventId: 1, attemptNumber, title }]))[0].identity;
  const stripe = (pending_webhooks, title) =>
    identityOf(sender("stripe", { key: ["body.id"] }), request({ id: "e", pending_webhooks, title }));
  for (const read of [linear, hubspot, stripe]) {
    assert.deepEqual(read(1, "a"), read(22, "a"));
    assert.notEqual(read(1, "a").fingerprint, read(1, "b").fingerprint);
  }
});

Deno.test("HubSpot events that share an eventId stay apart", () => {
  const events = [{ eventId: 1, objectId: 1 }, { eventId: 1, objectId: 2 }, { eventId: 1, portalId: 1 }];
  const keys = childrenOf(sender("hubspot"), request(events)).map(({ identity }) => identity.key);
  assert.equal(new Set(keys).size, 3);
});
