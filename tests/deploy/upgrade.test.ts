import assert from "node:assert/strict";
import { MIGRATIONS } from "../../src/ledger/migrations/mod.ts";
import { assertReply, assertStreamHolds, createGateway, startGateway } from "../support/mod.ts";
import firstLedger from "./first_ledger.sql" with { type: "text" };

const NEXT = MIGRATIONS.length + 1;

async function apply({ sql }, version, { name, text, oldestReader }) {
  await sql.unsafe(text);
  await sql`insert into hookjet.migrations values (${version}, ${name}, ${oldestReader})`;
}

Deno.test("unfinished events in a ledger of the first schema are delivered, and finished ones are not", async () => {
  await using gateway = await createGateway({ env: { HOOKJET_KEEP_KEYS: "36500d" } });
  const { database } = gateway;
  for (const [index, migration] of MIGRATIONS.slice(0, 2).entries()) {
    await apply(database, index + 1, migration);
  }
  await database.sql.unsafe(firstLedger);
  // So that the test holds on a clock that is behind the one that wrote the rows.
  await database.sql`update hookjet.backlog set due_at = least(due_at, now())`;

  await gateway.start();
  const unfinished = ["evt_retrying", "evt_running"];
  for (const id of unfinished) await gateway.waitForState(id, "delivered");
  assertReply(await gateway.deliver({ id: "evt_delivered" }), 200, "duplicate");

  const bodies = (await gateway.nats.messages()).map(({ text }) => text);
  assert.deepEqual(bodies.sort(), unfinished.map((order) => JSON.stringify({ order })));
  assert.equal(await database.count("migrations"), MIGRATIONS.length);
});

Deno.test("an old binary keeps serving, restarts and replays beside a schema that only adds", async () => {
  await using gateway = await startGateway();
  assertReply(await gateway.deliver({ id: "evt_1" }), 200, "dispatched");
  await apply(gateway.database, NEXT, {
    name: "adds",
    text: ["events", "bodies", "backlog", "claims"]
      .map((table) => `alter table hookjet.${table} add column later integer not null default 0;`).join(""),
    oldestReader: NEXT - 1,
  });

  assertReply(await gateway.deliver({ id: "evt_2" }), 200, "dispatched");
  await gateway.restart();
  assertReply(await gateway.deliver({ id: "evt_3" }), 200, "dispatched");
  await gateway.json("replay", "evt_1", "--again", "--yes");
  await assertStreamHolds(gateway, ["evt_1", "evt_1", "evt_2", "evt_3"]);
});

Deno.test("an old binary refuses a schema that is marked too new for it, and says to upgrade", async () => {
  await using gateway = await createGateway();
  await gateway.json("migrate");
  await apply(gateway.database, NEXT, { name: "breaks", text: "select", oldestReader: NEXT });

  for (const command of ["serve", "migrate", "events"]) {
    const { code, stderr } = await gateway.cli(command);
    assert.equal(code, 1);
    assert.match(stderr, /The ledger is too new for this hookjet.*Upgrade hookjet/);
  }
});
