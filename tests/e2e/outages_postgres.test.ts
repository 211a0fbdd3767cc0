import assert from "node:assert/strict";
import {
  assertNothingLostOrRepeated,
  assertNoTrace,
  assertReply,
  assertStreamHolds,
  eventually,
  stallDelivery,
  startGateway,
  startLoad,
  startPostgres,
  startProxiedGateway,
} from "../support/mod.ts";

function assertAllAnswered(load) {
  const odd = [...load.results.values()].filter(({ outcome }) =>
    outcome !== "dispatched" && outcome !== "ledger_error"
  );
  assert.deepEqual(odd.map((result) => result.text ?? result.message), []);
}

Deno.test("with Postgres stopped requests get 503 and nothing is published; then it recovers by itself", async () => {
  await using postgres = await startPostgres();
  await using database = await postgres.createDatabase();
  await using gateway = await startGateway({ database });
  await postgres.stop();

  const reply = await gateway.deliver({ id: "evt_1" });
  assertReply(reply, 503, "ledger_error");
  assert.doesNotMatch(reply.text, /127\.0\.0\.1/);
  await eventually(async () => (await gateway.request("/readyz")).status === 503);
  assert.equal((await gateway.request("/healthz")).status, 200);
  await assertStreamHolds(gateway, []);

  await postgres.start();
  await gateway.waitUntilReady();
  assertReply(await gateway.deliver({ id: "evt_1" }), 200, "dispatched");
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("backends terminated again and again under load lose and repeat nothing", async () => {
  await using gateway = await startGateway();
  await using load = startLoad(gateway);
  for (let round = 0; round < 8; round++) {
    await load.waitForMore(50);
    assert.ok(await gateway.database.terminateBackends() > 0);
  }
  await load.waitForMore(50);
  await load.stop();

  assertAllAnswered(load);
  await assertNothingLostOrRepeated(gateway, load.acknowledged);
});

Deno.test("a Postgres crash under load loses and repeats nothing", async () => {
  await using postgres = await startPostgres();
  await using database = await postgres.createDatabase();
  await using gateway = await startGateway({ database });
  await using load = startLoad(gateway);
  await load.waitForMore(200);
  await postgres.kill();
  await postgres.start();
  await load.waitForMore(100);
  await load.stop();

  assertAllAnswered(load);
  await assertNothingLostOrRepeated(gateway, load.acknowledged);
});

Deno.test("a frozen Postgres gets the sender a 503, and the event arrives once after a retry", async () => {
  await using postgres = await startPostgres();
  await using database = await postgres.createDatabase();
  await using gateway = await startGateway({ database });
  postgres.pause();
  assertReply(await gateway.deliver({ id: "evt_1" }), 503, "ledger_error");

  postgres.resume();
  await eventually(async () => (await gateway.deliver({ id: "evt_1", attempt: 2 })).status === 200);
  await assertNothingLostOrRepeated(gateway, ["evt_1"]);
});

Deno.test("replies from Postgres that are lost under load lose and repeat nothing", async () => {
  await using gateway = await startProxiedGateway("postgres");
  await using load = startLoad(gateway);
  await load.waitForMore(100);
  gateway.proxy.mode = "drop_replies";
  await load.stop();
  assertReply(await gateway.deliver(), 503, "ledger_error");

  gateway.proxy.heal();
  assertAllAnswered(load);
  await assertNothingLostOrRepeated(gateway, load.acknowledged);
});

Deno.test("a claim that Postgres refuses is 503, publishes nothing and leaves no lock behind", async () => {
  await using gateway = await startGateway();
  await using other = await gateway.another();
  const { sql } = gateway.database;
  await sql`alter table hookjet.bodies add constraint no_room check (false)`;
  assertReply(await gateway.deliver({ id: "evt_1" }), 503, "ledger_error");
  await assertNoTrace(gateway);

  await sql`alter table hookjet.bodies drop constraint no_room`;
  await eventually(async () => (await other.deliver({ id: "evt_1" })).outcome === "dispatched");
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("a run that has lost its lock cannot overwrite the run that took over", async () => {
  await using stale = await startProxiedGateway("nats");
  await using other = await stale.another();
  const { reply } = await stallDelivery(stale, "silent", { id: "evt_1" });
  await stale.database.terminateBackends();
  await eventually(async () => (await other.deliver({ id: "evt_1", attempt: 2 })).status === 200);
  await other.stop();

  assert.equal((await reply).status, 503);
  await stale.stop();
  assert.equal((await other.show("evt_1")).state, "delivered");
  await assertStreamHolds(other, ["evt_1"]);
});

Deno.test("a backlog larger than Postgres's lock table drains without filling it", async () => {
  const lockTableSize = 6400;
  await using gateway = await startGateway();
  await gateway.nats.stop();
  const ids = Array.from({ length: lockTableSize + 600 }, (_, i) => `evt_${i}`);
  const unsent = ids.values();
  await Promise.all(Array.from({ length: 100 }, async () => {
    for (const id of unsent) assertReply(await gateway.deliver({ id }), 503, "publish_error");
  }));

  await gateway.nats.start();
  let mostLocks = 0;
  await eventually(async () => {
    const [{ locks }] = await gateway.database.sql`select count(*)::int as locks from pg_locks`;
    mostLocks = Math.max(mostLocks, locks);
    return await gateway.database.count("backlog") === 0;
  }, { timeoutMs: 90_000 });
  assert.ok(mostLocks < lockTableSize / 2, `${mostLocks} locks were held at once`);
  await assertNothingLostOrRepeated(gateway, ids);
});
