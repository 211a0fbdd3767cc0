// The rows of the response table that depend on the state of the gateway.
import assert from "node:assert/strict";
import {
  assertNoTrace,
  assertReply,
  assertStreamHolds,
  eventually,
  hookdeck,
  RawRequest,
  request,
  stallDelivery,
  startGateway,
  startPostgres,
  startProxiedGateway,
} from "../support/mod.ts";

Deno.test("it answers `starting` until Postgres is there, and records nothing of those requests", async () => {
  await using postgres = await startPostgres();
  await using database = await postgres.createDatabase();
  await postgres.stop();
  await using gateway = await startGateway({ database, ready: false });

  assertReply(await gateway.deliver({ id: "evt_1" }), 503, "starting", { retryAfter: "30" });
  assertReply(await gateway.deliver({ attempt: 6 }), 503, "starting");
  for (const url of [gateway.url, gateway.adminUrl]) {
    assert.equal((await request(`${url}/healthz`)).status, 200);
    assert.equal((await request(`${url}/readyz`)).status, 503);
  }

  await postgres.start();
  await gateway.waitUntilReady();
  await assertNoTrace(gateway);
  assertReply(await gateway.deliver({ id: "evt_1" }), 200, "dispatched");
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("at its concurrency limit it is `busy`, and the same attempt is admitted afterwards", async () => {
  const env = { HOOKJET_MAX_CONCURRENT: "1", HOOKJET_BUSY_RETRY_AFTER_SECONDS: "7" };
  await using gateway = await startProxiedGateway("nats", { env });
  const { reply } = await stallDelivery(gateway, "silent", { id: "evt_slow" });

  assertReply(await gateway.deliver({ id: "evt_late", attempt: 5 }), 503, "busy", { retryAfter: "7" });
  assertReply(await gateway.deliver({ id: "evt_late", attempt: 6 }), 503, "busy");
  assert.equal((await gateway.request("/healthz")).status, 200);
  assert.equal(await gateway.database.count("events"), 1);

  gateway.proxy.heal();
  await reply;
  await gateway.waitForState("evt_slow", "delivered");
  assertReply(await gateway.deliver({ id: "evt_late", attempt: 5 }), 200, "dispatched");
  await assertStreamHolds(gateway, ["evt_slow", "evt_late"]);
});

Deno.test("an event in flight is deferred by every instance, with Retry-After up to attempt 5", async () => {
  await using gateway = await startProxiedGateway("nats");
  await using other = await gateway.another();
  const { reply } = await stallDelivery(gateway, "silent", { id: "evt_1" });

  for (const instance of [gateway, other]) {
    for (const attempt of [1, 5, null]) {
      assertReply(await instance.deliver({ id: "evt_1", attempt }), 503, "in_flight", { retryAfter: "5" });
    }
    assertReply(await instance.deliver({ id: "evt_1", attempt: 6 }), 503, "in_flight");
  }

  gateway.proxy.heal();
  assertReply(await reply, 503, "publish_error");
  await gateway.waitForState("evt_1", "delivered");
  // The deferred attempts were not recorded, so this one is still above the highest.
  const retry = await eventually(async () => {
    const reply = await other.deliver({ id: "evt_1", attempt: 2 });
    return reply.outcome !== "in_flight" && reply;
  });
  assertReply(retry, 200, "dispatched");
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("a body that never finishes is 408, which never cancels retries", async () => {
  await using gateway = await startGateway({ env: { HOOKJET_ALLOW_RETRY_CANCEL: "true" } });
  const { headers, body } = hookdeck();
  using request = await RawRequest.open(`${gateway.url}/hooks/orders`, {
    ...headers,
    "content-length": body.length,
  });
  await request.write(body.slice(0, 5));

  const reply = await request.reply();
  assert.match(reply, /^HTTP\/1.1 408 .*"outcome":"body_timeout"/s);
  assert.doesNotMatch(reply, /retry-after/i);
  await assertNoTrace(gateway);
});

Deno.test("a caller that hangs up within its body is an ordinary outcome, not an error", async () => {
  await using gateway = await startGateway();
  const { headers, body } = hookdeck({ id: "evt_1" });
  using request = await RawRequest.open(`${gateway.url}/hooks/orders`, {
    ...headers,
    "content-length": body.length,
  });
  await request.write(body.slice(0, 5));
  request.hangUp();

  await eventually(() => gateway.child.stderr.includes("body_timeout"));
  assertReply(await gateway.deliver({ id: "evt_1" }), 200, "dispatched");
  assert.deepEqual(gateway.logs.filter(({ level }) => level === "error"), []);
  assert.doesNotMatch(gateway.child.stderr, /^[^{\n]/m);
  await assertStreamHolds(gateway, ["evt_1"]);
});
