// A sender that never retries is made to wait for what a Stripe would simply be told to come back from.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import {
  assertReply,
  createDatabase,
  eventually,
  SECRET,
  startProxy,
  startReceiver,
} from "../support/mod.ts";
import { webhook } from "../flows/support.ts";
import { flow, FORM, github, post, serve, source, stripe } from "./support.ts";

const TWILIO_URL = "https://example.com/hooks/twilio";
const receiver = startReceiver();
const database = await createDatabase();
const proxy = await startProxy(database);
proxy.mode = "refuse";

const gateway = await serve({
  ...flow("github", source("github")),
  ...flow("gitlab", source("gitlab")),
  ...flow("twilio", source("twilio", { public_url: TWILIO_URL })),
  ...flow("stripe", source("stripe")),
  slow: { deliver: [{ name: "crm", ...webhook(receiver) }] },
}, {
  database,
  ready: false,
  env: { DATABASE_URL: database.urlThrough(proxy), HOOKJET_MAX_CONCURRENT: "1" },
});

const REQUESTS = {
  github,
  gitlab: (id) => post("{}", { "x-gitlab-token": SECRET, "idempotency-key": id }),
  twilio: (id) =>
    post("Body=hi", {
      "content-type": FORM,
      "i-twilio-idempotency-token": id,
      "x-twilio-signature": createHmac("sha1", SECRET).update(`${TWILIO_URL}Bodyhi`).digest("base64"),
    }),
};
const sendAll = (id) =>
  Promise.all(
    Object.entries(REQUESTS).map(([name, build]) =>
      gateway.request(`/hooks/${name}`, build(`${name}_${id}`))
    ),
  );

async function assertWaitedOut(outcome, end) {
  const waiting = sendAll(outcome);
  // Enough round trips for the others to have arrived, and met the same condition.
  for (let n = 0; n < 20; n++) {
    assert.equal((await gateway.request("/hooks/stripe", stripe('{"id":"evt"}'))).outcome, outcome);
  }
  end();
  for (const reply of await waiting) assertReply(reply, 200, "dispatched");
  const ids = (await gateway.nats.messages()).map(({ headers }) => headers["Hookjet-Event-Id"]);
  assert.equal(ids.filter((id) => id.endsWith(outcome)).length, 3);
}

async function losePostgres() {
  proxy.mode = "refuse";
  proxy.cut();
  await eventually(async () => (await gateway.request("/readyz")).status !== 200);
}

Deno.test("GitHub, GitLab and Twilio wait out a start", () =>
  assertWaitedOut("starting", () => proxy.heal()));

Deno.test("they wait out the concurrency limit", async () => {
  const { promise, resolve } = Promise.withResolvers();
  receiver.respond = () => promise;
  const slow = gateway.deliver({ flow: "slow" });
  await receiver.waitForRequests(1);
  await assertWaitedOut("busy", () => resolve(new Response()));
  await slow;
});

Deno.test("they wait out a short loss of Postgres", async () => {
  await losePostgres();
  await assertWaitedOut("ledger_error", () => proxy.heal());
});

Deno.test("after a long one they are refused, and every delivery id is logged for redelivery", async () => {
  await losePostgres();
  // More than a repeating log line would be allowed.
  const ids = Array.from({ length: 25 }, (_, n) => `lost_${n}`);
  for (const reply of (await Promise.all(ids.map(sendAll))).flat()) assert.equal(reply.status, 503);
  const expected = ids.flatMap((id) => Object.keys(REQUESTS).map((name) => `${name}_${id}`));
  await eventually(() => {
    const logged = gateway.logs.filter(({ msg }) => msg === "request refused").map(({ deliveryId }) =>
      deliveryId
    );
    return expected.every((id) => logged.includes(id));
  });
});
