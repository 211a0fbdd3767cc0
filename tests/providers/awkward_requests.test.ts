// Requests that have broken other receivers.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { gzipSync } from "node:zlib";
import { assertReply, createGateway, eventually, ORDERS_FLOW, SECRET } from "../support/mod.ts";
import { flow, FORM, github, messagesOf, serve, source, stripe } from "./support.ts";

const MAX_BODY_BYTES = 25 * 1024 * 1024;
const gateway = await serve({
  ...flow("stripe", source("stripe")),
  ...flow("github", source("github")),
  ...flow("shopify", source("shopify")),
  ...flow("filed", source("github", { secret: { file: "secret.txt" } })),
}, { files: { "secret.txt": `${SECRET}\n` } });

const toStripe = (request) => gateway.request("/hooks/stripe", request);
const toGithub = (request) => gateway.request("/hooks/github", request);
const arrivals = async ({ id }) =>
  (await gateway.nats.messages()).filter(({ headers }) => headers["ce-id"] === id);
const textsOf = async (reply) => (await arrivals(reply)).map(({ text }) => text);

Deno.test("ids that are one double apart are two events", async () => {
  for (const id of ["9007199254740992", "9007199254740993"]) {
    const reply = await toStripe(stripe(`{"id":${id}}`));
    assertReply(reply, 200, "dispatched");
    assert.equal((await arrivals(reply))[0].headers["Hookjet-Event-Id"], id);
  }
});

Deno.test("spacing, 1.0, a repeated key and a final newline survive, also through a replay", async () => {
  const body = '{ "a":1.0, "a":2 }\n';
  const reply = await toGithub(github("respelt", body));
  const { code, stderr } = await gateway.cli("replay", reply.id, "--again", "--yes");
  assert.equal(code, 0, stderr);
  assert.deepEqual(await textsOf(reply), [body, body]);
});

Deno.test("NUL and lone surrogates, in an id, a type or a tenant, are delivered", async () => {
  const bodies = [
    String.raw`{"id":"a\u0000b","s":"\ud800"}`,
    String.raw`{"id":"\ud800","type":"a\u0000\r\nb","account":"\udc00\u0000"}`,
    String.raw`{"id":"\ud801"}`,
  ];
  for (const body of bodies) {
    const reply = await toStripe(stripe(body));
    assertReply(reply, 200, "dispatched");
    assertReply(await toStripe(stripe(body)), 200, "duplicate");
    assert.deepEqual(await textsOf(reply), [body]);
  }
});

Deno.test("a BOM that was signed is delivered", async () => {
  const body = '\ufeff{"action":"opened"}';
  const [message] = await arrivals(await toGithub(github("bom", body)));
  assert.deepEqual([message.text, message.subject], [body, "webhooks.github.push.opened"]);
});

Deno.test("gzip is refused by name, whichever bytes were signed, and never delivered", async () => {
  const headers = { "content-encoding": "gzip" };
  const body = gzipSync("{}");
  for (const request of [github("gzip", body, headers), { ...github("gzip", "{}", headers), body }]) {
    const reply = await toGithub(request);
    assertReply(reply, 415, "bad_content_type");
    assert.match(reply.message, /gzip/);
  }
  assert.ok(
    (await messagesOf(gateway, "github")).every(({ headers }) => headers["Hookjet-Event-Id"] !== "gzip"),
  );
});

Deno.test("forms are identified and typed, and their bytes are left alone", async () => {
  const forms = { "payload=%7B%22action%22%3a+%22opened%22%7D": "push.opened", "a=1&a=2": "push" };
  for (const [body, type] of Object.entries(forms)) {
    const [{ text, headers }] = await arrivals(await toGithub(github(type, body, { "content-type": FORM })));
    assert.deepEqual([text, headers["Hookjet-Event-Id"], headers["ce-type"]], [body, type, type]);
  }
});

/** Writes a request by hand, and resolves with the reply without waiting for the body's end. */
async function byHand(headerLines, ...chunks) {
  const socket = connect(Number(new URL(gateway.url).port), "127.0.0.1");
  await once(socket, "connect");
  let reply = "";
  socket.on("data", (chunk) => reply += chunk).on("error", () => {});
  socket.write(["POST /hooks/github HTTP/1.1", "host: localhost", ...headerLines, "", ""].join("\r\n"));
  for (const chunk of chunks) socket.write(chunk);
  await eventually(() => reply.includes("}"));
  socket.destroy();
  return reply;
}
const linesOf = ({ headers }) => Object.entries(headers).map(([name, value]) => `${name}: ${value}`);

Deno.test("two different event-id headers are no id, and the reply says why", async () => {
  const reply = await byHand(
    [...linesOf(github("one")), "x-github-delivery: two", "content-length: 2"],
    "{}",
  );
  assert.match(reply, /^HTTP\/1.1 400.*"no_event_id".*more than one value/s);
});

Deno.test("a signature of the wrong length or alphabet is a 401", async () => {
  const good = github("odd").headers["x-hub-signature-256"];
  for (
    const signature of ["sha256=", "sha256=ab", `${good}00`, good.slice(0, -1), `sha256=${"é".repeat(64)}`]
  ) {
    assertReply(
      await toGithub(github("odd", "{}", { "x-hub-signature-256": signature })),
      401,
      "bad_signature",
    );
  }
  for (const signature of ["!!!", "AAAA", `${"*".repeat(43)}=`]) {
    const request = github("odd", "{}", { "x-shopify-hmac-sha256": signature });
    assertReply(await gateway.request("/hooks/shopify", request), 401, "bad_signature");
  }
});

Deno.test("a chunked body is refused one byte over the limit, before it has ended", async () => {
  const size = MAX_BODY_BYTES + 1;
  const lines = [...linesOf(github("endless")), "transfer-encoding: chunked"];
  const reply = await byHand(lines, `${size.toString(16)}\r\n`, new Uint8Array(size), "\r\n");
  assert.match(reply, /^HTTP\/1.1 413.*"too_large"/s);
});

Deno.test("a body just under max_payload names that limit, and harms no other request", async () => {
  const { max_payload } = (await gateway.nats.connection()).info;
  const [large, ...others] = await Promise.all([
    toGithub(github("large", JSON.stringify("x".repeat(max_payload - 7)))),
    ...Array.from({ length: 20 }, (_, n) => toGithub(github(`beside_${n}`))),
  ]);
  assertReply(large, 503, "publish_error");
  assert.match(large.message, new RegExp(`max_payload of ${max_payload}`));
  for (const reply of others) assertReply(reply, 200, "dispatched");
  await gateway.waitForState("large", "failed");
  assert.ok(!gateway.logs.some(({ msg }) => /lost the connection/.test(msg)));
});

Deno.test("a misspelt provider or key stops the start, and never means no verification", async () => {
  const flows = {
    a: ORDERS_FLOW.replace("hookdeck", "hokdeck"),
    b: ORDERS_FLOW.replace("secret:", "secert:"),
  };
  await using broken = await createGateway({ flows, nats: gateway.nats, database: gateway.database });
  const { code, stderr } = await broken.cli("serve");
  assert.equal(code, 1);
  assert.match(stderr, /a\.yaml:\d+: unknown provider "hokdeck".*b\.yaml:\d+: unknown key "secert"/s);
});

Deno.test("a secret file's final newline is not part of the secret", async () => {
  assertReply(await gateway.request("/hooks/filed", github("filed")), 200, "dispatched");
});
