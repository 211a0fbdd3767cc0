import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { eventually, hookdeck, SECRET, startReceiver } from "../support/mod.ts";
import { stream, webhook } from "../flows/support.ts";
import { github, hmac, post, serve, source, stripe } from "./support.ts";

const receiver = startReceiver(({ text }) =>
  new Response(null, { status: text.includes("fail") ? 410 : 200 })
);
/** What proxies, and providers behind Hookdeck, add to a request. */
const BYSTANDERS = {
  "authorization": "Bearer bystander-1",
  "proxy-authorization": "Basic bystander-2",
  "cookie": "session=bystander-3",
  "x-api-key": "bystander-4",
  "x-gitlab-token": "bystander-5",
  "x-hub-signature": "sha1=bystander-6",
};
const BASIC = Buffer.from(`user:${SECRET}`).toString("base64");

/** Each flow's source, its request, and the header in that which holds the credential. */
const CASES = {
  github: [source("github"), (body) => github(crypto.randomUUID(), body), "x-hub-signature-256"],
  stripe: [source("stripe"), stripe, "stripe-signature"],
  via: [source("gitlab", { via: "hookdeck" }), (body) => hookdeck({ body }), "x-hookdeck-signature"],
  gitlab: [source("gitlab"), (body) => post(body, { "x-gitlab-token": SECRET }), "x-gitlab-token"],
  basic: [
    source("basic", { username: "user" }),
    (body) => post(body, { authorization: `Basic ${BASIC}` }),
    "authorization",
  ],
  token: [source("token", { header: "x-pass" }), (body) => post(body, { "x-pass": SECRET }), "x-pass"],
  hmac: [source("hmac", { header: "x-proof" }), (body) => post(body, { "x-proof": hmac([body]) }), "x-proof"],
};
const deliver = [{ name: "bus", ...stream("WEBHOOKS") }, {
  name: "crm",
  ...webhook(receiver),
  dead_letter: stream("DEAD"),
}];
const gateway = await serve(
  Object.fromEntries(
    Object.entries(CASES).map(([name, [source]]) => [name, { source, inspect: {}, deliver }]),
  ),
);

Deno.test("no credential reaches the ledger, a log, a reply or a message, whatever the outcome", async () => {
  const secrets = new Set([SECRET, BASIC, "bystander-"]);
  const seen = { replies: "" };
  for (const [name, [, build, header]] of Object.entries(CASES)) {
    const statuses = [];
    for (
      const [body, suffix] of [['{"id":"ok"}', ""], ['{"id":"fail"}', ""], ["{", ""], ['{"id":"x"}', "x"]]
    ) {
      const request = build(body);
      secrets.add(request.headers[header].slice(-24));
      const headers = { ...BYSTANDERS, ...request.headers, [header]: request.headers[header] + suffix };
      const reply = await gateway.request(`/hooks/${name}?token=bystander-7`, { ...request, headers });
      statuses.push(reply.status);
      seen.replies += reply.text;
    }
    assert.deepEqual(statuses, [200, 503, 400, 401], name);
  }

  const count = Object.keys(CASES).length;
  const { sql } = gateway.database;
  await eventually(async () => await gateway.database.count("inspections") === 3 * count);
  await gateway.stop();
  seen.log = gateway.child.stderr;
  seen.webhooks = JSON.stringify(receiver.requests);
  seen.messages = JSON.stringify([
    await gateway.nats.messages(),
    await gateway.nats.waitForMessages(count, "DEAD"),
  ]);
  for (const { tablename } of await sql`select tablename from pg_tables where schemaname = 'hookjet'`) {
    seen[tablename] = JSON.stringify(await sql`select t::text from hookjet.${sql(tablename)} t`);
  }

  assert.ok(seen.bodies.includes("x-github-delivery") && seen.inspections.includes("x-proof"));
  for (const [place, text] of Object.entries(seen)) {
    for (const secret of secrets) assert.ok(!text.includes(secret), `${place} holds ${secret}`);
  }
});
