import assert from "node:assert/strict";
import { Webhook } from "standardwebhooks";
import { assertReply, eventually, startReceiver } from "../support/mod.ts";
import {
  answer,
  inTurn,
  NOT_SOON,
  QUICKLY,
  redeliver,
  requestsFor,
  serve,
  stream,
  waitForDelivery,
  webhook,
  WEBHOOK_SECRET,
} from "./support.ts";

const NEXT_SECRET = `whsec_${btoa("the key that takes over after a rotation")}`;
const [crm, elsewhere, closed, stuck] = Array.from({ length: 4 }, () => startReceiver());
await closed.stop();
stuck.respond = () => "hang";

const to = (receiver, options, retry) => ({
  deliver: [{ name: "crm", ...webhook(receiver, options), retry }],
});
const HOLD = { ...QUICKLY, on_unknown: "hold" };
const gateway = await serve({
  once: to(crm, { url: `${crm.url}/in?from=hookjet` }, NOT_SOON),
  eager: to(crm, {}, QUICKLY),
  impatient: to(crm, { timeout: "1s" }, QUICKLY),
  careful: to(crm, { timeout: "1s" }, HOLD),
  closed: to(closed, {}, HOLD),
  rotating: to(crm, {
    secret: [{ env: "WEBHOOK_SECRET" }, { env: "NEXT_SECRET" }],
    headers: { "X-Team": "billing", Authorization: { env: "CRM_TOKEN" } },
  }),
  keyless: to(crm, { secret: { env: "UNSET" } }, NOT_SOON),
  stuck: to(stuck, { concurrency: 4, timeout: "60s" }, NOT_SOON),
  stuck_async: { deliver: [{ name: "crm", ...webhook(stuck, { timeout: "60s" }), delivery_mode: "async" }] },
  healthy: { deliver: [{ name: "bus", ...stream("HEALTHY") }] },
  healthy_async: { deliver: [{ name: "crm", ...webhook(elsewhere), delivery_mode: "async" }] },
}, { env: { NEXT_SECRET, CRM_TOKEN: "Bearer crm-token", HOOKJET_MAX_CONCURRENT: "64" } });

Deno.test.beforeEach(() => void (crm.respond = answer(200)));

const webhookIds = (id) => requestsFor(crm, id).map(({ headers }) => headers["webhook-id"]);

Deno.test("a webhook is signed so that the Standard Webhooks library accepts it", async () => {
  assertReply(await gateway.deliver({ flow: "once", id: "signed", body: '{ "é": 1.0 }' }), 200, "dispatched");
  const [{ text, headers }] = requestsFor(crm, "signed");
  assert.deepEqual(new Webhook(WEBHOOK_SECRET).verify(text, headers), { é: 1 });
  assert.throws(() => new Webhook(NEXT_SECRET).verify(text, headers));
});

Deno.test("during a rotation either secret verifies, and the flow's own headers are sent", async () => {
  assertReply(await gateway.deliver({ flow: "rotating", id: "rotated" }), 200, "dispatched");
  const [{ text, headers }] = requestsFor(crm, "rotated");
  for (const secret of [WEBHOOK_SECRET, NEXT_SECRET]) {
    assert.deepEqual(new Webhook(secret).verify(text, headers), { order: "rotated" });
  }
  assert.deepEqual([headers["x-team"], headers.authorization], ["billing", "Bearer crm-token"]);
});

Deno.test("with its secret missing a webhook is not sent unsigned, and the event is kept", async () => {
  const reply = await gateway.deliver({ flow: "keyless", id: "keyless" });
  assertReply(reply, 503, "publish_error");
  assert.match(reply.message, /secret is not available/);
  await gateway.waitForState("keyless", "retrying");
  assert.deepEqual(requestsFor(crm, "keyless"), []);
});

Deno.test("neither the request's path, query nor headers change where a webhook goes", async () => {
  const headers = { "x-forwarded-host": new URL(elsewhere.url).host };
  const flow = `once/more?url=${encodeURIComponent(elsewhere.url)}`;
  assertReply(await gateway.deliver({ flow, id: "aimed", headers }), 200, "dispatched");
  const [request] = requestsFor(crm, "aimed");
  assert.deepEqual([request.path, request.headers.host], ["/in?from=hookjet", new URL(crm.url).host]);
  assert.deepEqual(requestsFor(elsewhere, "aimed"), []);
});

Deno.test("a redirect is a failure, and is not followed", async () => {
  for (const status of [301, 302, 307, 308]) {
    crm.respond = answer(status, { location: elsewhere.url });
    const reply = await gateway.deliver({ flow: "once" });
    assertReply(reply, 503, "publish_error");
    assert.match(reply.message, /Redirects are not followed/);
  }
  assert.deepEqual(elsewhere.requests, []);
});

Deno.test("a 200 whose body never ends confirms, and hookjet hangs up on it", async () => {
  let hungUp = false;
  crm.respond = () =>
    new Response(
      new ReadableStream({
        pull: (controller) => controller.enqueue(new Uint8Array(16_384)),
        cancel: () => void (hungUp = true),
      }),
    );
  assertReply(await gateway.deliver({ flow: "once" }), 200, "dispatched");
  await eventually(() => hungUp);
});

Deno.test("Retry-After, in seconds or as a date, puts off the next try, by a day at most", async () => {
  const HOUR_MS = 3_600_000;
  const date = new Date(Date.now() + 2 * HOUR_MS).toUTCString();
  for (const [value, hours] of [["3600", 1], [date, 2], ["99999999999", 24]]) {
    crm.respond = answer(429, { "retry-after": value });
    const { id } = await gateway.deliver({ flow: "eager" });
    const { nextTryAt, failingSince, tries } = await waitForDelivery(gateway, id, "crm", "retrying");
    assert.deepEqual([Math.round((nextTryAt - failingSince) / HOUR_MS), tries], [hours, 1]);
  }
});

Deno.test("410 Gone ends the retries at once", async () => {
  crm.respond = answer(410);
  assertReply(await gateway.deliver({ flow: "eager", id: "gone" }), 503, "publish_error");
  assert.equal((await waitForDelivery(gateway, "gone", "crm", "failed")).tries, 1);
});

Deno.test("a lost reply is retried under the same webhook-id", async () => {
  crm.respond = inTurn(() => "hang", answer(200));
  const reply = await gateway.deliver({ flow: "impatient", id: "lost" });
  assertReply(reply, 503, "publish_error");
  assert.match(reply.message, /was sent, but no reply came/);
  await gateway.waitForState("lost", "delivered");
  assert.deepEqual(webhookIds("lost"), Array(2).fill(`${reply.id}:crm:1`));
});

for (const [what, respond] of [["a lost reply", () => "hang"], ["a 504", answer(504)]]) {
  Deno.test(`under on_unknown: hold, ${what} waits for a person, whatever the sender does`, async () => {
    const id = what.replaceAll(" ", "_");
    crm.respond = inTurn(respond, answer(200));
    assertReply(await gateway.deliver({ flow: "careful", id }), 503, "publish_error");
    await gateway.waitForState(id, "unknown");
    for (const retry of [{ attempt: 2 }, { attempt: null }, { attempt: 3, trigger: "MANUAL" }]) {
      const reply = await gateway.deliver({ flow: "careful", id, ...retry });
      assertReply(reply, 503, "publish_error");
      assert.match(reply.message, /held for an operator/);
    }
    const { sql } = gateway.database;
    assert.equal((await sql`select from hookjet.backlog where flow = 'careful'`).length, 0);
    assert.equal(webhookIds(id).length, 1);
  });
}

Deno.test("an error status is a refusal, so it is retried even under hold", async () => {
  crm.respond = inTurn(answer(500), answer(200));
  assertReply(await gateway.deliver({ flow: "careful", id: "refused" }), 503, "publish_error");
  await gateway.waitForState("refused", "delivered");
  assert.equal(webhookIds("refused").length, 2);
});

Deno.test("so is a refused connection, and the sender is not told the address", async () => {
  const reply = await gateway.deliver({ flow: "closed", id: "nobody_home" });
  assertReply(reply, 503, "publish_error");
  assert.match(reply.message, /could not connect/);
  assert.doesNotMatch(reply.message, new RegExp(`127.0.0.1|${closed.port}`));
  closed.start();
  await gateway.waitForState("nobody_home", "delivered");
  assertReply(await redeliver(gateway, { flow: "closed", id: "nobody_home", attempt: 2 }), 200, "dispatched");
  assert.equal(closed.requests.length, 1);
});

Deno.test("while webhooks hang under load, other flows are served and nothing is lost", async () => {
  const hung = Array.from({ length: 4 }, () => gateway.deliver({ flow: "stuck" }));
  await stuck.waitForRequests(4);
  // Far more than HOOKJET_MAX_CONCURRENT, and than the room that async deliveries share.
  const load = (flow, each) =>
    Promise.all(Array.from({ length: 12 }, async () => {
      const outcomes = [];
      for (let n = 0; n < each; n++) outcomes.push((await gateway.deliver({ flow })).outcome);
      return outcomes;
    })).then((outcomes) => [...new Set(outcomes.flat())]);
  const sick = await Promise.all([load("stuck", 10), load("stuck_async", 100)]);
  assert.deepEqual(sick, [["publish_error"], ["queued"]]);
  const all = await Promise.all([load("stuck", 10), load("healthy", 10), load("healthy_async", 10)]);
  assert.deepEqual(all, [["publish_error"], ["dispatched"], ["queued"]]);
  assert.equal((await gateway.nats.messages("HEALTHY")).length, 120);
  await elsewhere.waitForRequests(120);

  const open = (flow) =>
    stuck.requests.filter(({ headers }) => headers["ce-source"] === `/flows/${flow}`).length;
  assert.equal(open("stuck_async"), 64);
  await stuck.stop();
  await Promise.all(hung);
  await eventually(async () => {
    const rows = await gateway.database.sql`select from hookjet.backlog where flow like 'stuck%'`;
    return rows.length === 4 + 240 + 1200;
  });
});
