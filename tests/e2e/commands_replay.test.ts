import assert from "node:assert/strict";
import {
  assertNothingLostOrRepeated,
  assertReply,
  assertStreamHolds,
  hookdeckFlow,
  jetstream,
  startGateway,
} from "../support/mod.ts";

/** A gateway that has kept these events through a broker outage and has stopped. NATS is back. */
async function afterOutage(ids, options) {
  const gateway = await startGateway(options);
  await gateway.nats.stop();
  for (const reply of await Promise.all(ids.map((id) => gateway.deliver({ id })))) {
    assertReply(reply, 503, "publish_error");
  }
  await gateway.stop();
  await gateway.nats.start();
  return gateway;
}

Deno.test("replay delivers the named event with no server running, and only once", async () => {
  await using gateway = await afterOutage(["evt_1", "evt_2"]);
  const publishes = await gateway.nats.countPublishes();
  await gateway.json("replay", "evt_1");
  await gateway.json("replay", "evt_1");

  assert.equal(await publishes(), 1);
  await assertStreamHolds(gateway, ["evt_1"]);
  assert.equal((await gateway.show("evt_1")).state, "delivered");
});

Deno.test("replay by filter changes nothing with --dry-run, or without --yes", async () => {
  await using gateway = await afterOutage(["evt_1", "evt_2"]);
  const filter = ["--flow", "orders", "--state", "retrying"];
  const dryRun = await gateway.cli("replay", ...filter, "--dry-run");
  assert.equal(dryRun.code, 0);
  assert.match(dryRun.stdout, /\b2\b/);
  const unconfirmed = await gateway.cli("replay", ...filter);
  assert.notEqual(unconfirmed.code, 0);
  assert.match(unconfirmed.stderr, /--yes/);
  await gateway.json("replay", "--until", "2020-01-01T00:00:00Z", "--yes");
  await assertStreamHolds(gateway, []);

  await gateway.json("replay", ...filter, "--yes");
  await assertStreamHolds(gateway, ["evt_1", "evt_2"]);
});

Deno.test("replay --again starts a new round, for the chosen destination only", async () => {
  const orders = hookdeckFlow({ bus: jetstream(), audit: jetstream({ subject: "webhooks.audit" }) });
  await using gateway = await startGateway({ flows: { orders } });
  const { id } = await gateway.deliver();
  await gateway.json("replay", id, "--again", "--destination", "audit", "--yes");

  const messages = await gateway.nats.messages();
  assert.deepEqual(
    messages.map(({ subject, headers }) => [subject, headers["ce-id"], headers["Hookjet-Round"]]),
    [
      ["webhooks.orders", id, "1"],
      ["webhooks.audit", id, "1"],
      ["webhooks.audit", id, "2"],
    ],
  );
});

Deno.test("replay --again refills a purged stream, although that still remembers the old ids", async () => {
  await using gateway = await startGateway();
  await gateway.deliver({ id: "evt_1" });
  await (await gateway.nats.manager()).streams.purge("WEBHOOKS");
  await gateway.json("replay", "--since", "1h", "--again", "--yes");
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("replay exits 1 for an event that it cannot find or cannot deliver, which stays kept", async () => {
  await using gateway = await afterOutage(["evt_1"]);
  const missing = await gateway.cli("replay", "evt_never");
  assert.equal(missing.code, 1);
  assert.match(missing.stdout + missing.stderr, /evt_never/);

  await gateway.nats.stop();
  assert.equal((await gateway.cli("replay", "evt_1")).code, 1);
  await gateway.nats.start();
  await gateway.start();
  await assertNothingLostOrRepeated(gateway, ["evt_1"]);
});

Deno.test("two replays, the retry loop and the sender racing over a backlog publish each event once", async () => {
  const ids = Array.from({ length: 300 }, (_, i) => `evt_${i}`);
  await using gateway = await afterOutage(ids);
  const publishes = await gateway.nats.countPublishes();

  const replays = [1, 2].map(() => gateway.cli("replay", "--flow", "orders", "--yes"));
  await gateway.start();
  await Promise.all([...replays, ...ids.map((id) => gateway.deliver({ id, attempt: 2 }))]);

  await assertNothingLostOrRepeated(gateway, ids);
  assert.equal(await publishes(), ids.length);
});
