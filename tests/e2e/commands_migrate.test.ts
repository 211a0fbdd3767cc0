import assert from "node:assert/strict";
import { assertReply, assertStreamHolds, createGateway, eventually } from "../support/mod.ts";

function markLedger({ sql }, { oldestReader }) {
  return sql`insert into hookjet.migrations (version, name, oldest_reader) values (999, 'future', ${oldestReader})`;
}

Deno.test("only serve and migrate set up an empty database, and migrating twice changes nothing", async () => {
  await using gateway = await createGateway();
  const { sql } = gateway.database;
  const early = await gateway.cli("events");
  assert.equal(early.code, 1);
  assert.match(early.stderr, /migrate/);
  assert.equal((await sql`select from pg_namespace where nspname = 'hookjet'`).length, 0);

  assert.equal((await gateway.cli("migrate")).code, 0);
  const applied = [...await sql`select * from hookjet.migrations`];
  assert.equal((await gateway.cli("migrate")).code, 0);
  assert.deepEqual([...await sql`select * from hookjet.migrations`], applied);
  assert.deepEqual(await gateway.json("events"), []);
});

Deno.test("two instances that migrate at the same moment both come up", async () => {
  await using one = await createGateway({ ready: false });
  const { sql } = one.database;
  // An uncommitted schema of the same name holds up the first, so that the two are certain to overlap.
  using blocker = await sql.reserve();
  await blocker.unsafe("begin; create schema hookjet");
  await one.start();
  await using two = await one.another();
  await eventually(async () => (await sql`select from pg_locks where not granted`).length === 2);
  await blocker.unsafe("rollback");

  for (const [id, gateway] of Object.entries({ one, two })) {
    await gateway.waitUntilReady();
    assertReply(await gateway.deliver({ id }), 200, "dispatched");
    assert.deepEqual(gateway.logs.filter(({ level }) => level !== "info"), []);
  }
  await assertStreamHolds(one, ["one", "two"]);
});

Deno.test("a newer ledger that still allows this version is served", async () => {
  await using gateway = await createGateway();
  await gateway.cli("migrate");
  await markLedger(gateway.database, { oldestReader: 1 });
  await gateway.start();
  assertReply(await gateway.deliver({ id: "evt_1" }), 200, "dispatched");
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("a ledger marked too new is refused by every command, which says to upgrade", async () => {
  await using gateway = await createGateway();
  await gateway.cli("migrate");
  await markLedger(gateway.database, { oldestReader: 999 });
  for (const args of [["serve"], ["migrate"], ["events"], ["replay", "evt_1"]]) {
    const { code, stderr } = await gateway.cli(...args);
    assert.equal(code, 1, stderr);
    assert.match(stderr, /too new.*Upgrade/);
  }
});
