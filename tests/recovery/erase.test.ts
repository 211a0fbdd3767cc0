import assert from "node:assert/strict";
import { asYaml } from "../flows/support.ts";
import {
  assertReply,
  assertStreamHolds,
  eventually,
  stallDelivery,
  startProxiedGateway,
  startReceiver,
} from "../support/mod.ts";
import { answer, BUS, NO_RETRIES, start, stream, summary, webhook } from "./support.ts";

const PERSON = "ada@example.com";
const REQUEST = { id: "evt_1", body: JSON.stringify({ email: PERSON }) };

/** Every row of every table, as text, with bytes as hex. */
async function assertLedgerLacks({ database: { sql } }, text) {
  const spellings = [text, btoa(text), new TextEncoder().encode(text).toHex()];
  for (const { tablename } of await sql`select tablename from pg_tables where schemaname = 'hookjet'`) {
    const dump = JSON.stringify(await sql`select t::text from hookjet.${sql(tablename)} t`);
    assert.deepEqual(spellings.filter((spelling) => dump.includes(spelling)), [], tablename);
  }
}

Deno.test("erase removes every copy, and admission, replay and reconcile respect its marker", async () => {
  await using gateway = await start({ orders: { inspect: { sample: 1 }, deliver: [BUS] } });
  const inspected = (count) => eventually(async () => await gateway.database.count("inspections") === count);
  await gateway.deliver(REQUEST);
  await gateway.deliver({ id: "evt_other" });
  await gateway.json("replay", "evt_1", "--again");
  await inspected(2);

  assert.equal((await gateway.cli("erase", "evt_1")).code, 2);
  const { changed, deletedMessages } = await summary(
    gateway,
    0,
    "erase",
    "--text",
    PERSON,
    "--yes",
    "--actor",
    "ada",
  );
  assert.deepEqual([changed, deletedMessages], [1, 2]);

  assertReply(await gateway.deliver({ ...REQUEST, attempt: 2, trigger: "MANUAL" }), 200, "duplicate");
  await gateway.deliver({ ...REQUEST, attempt: 3, body: `${REQUEST.body}}` });
  await summary(gateway, 1, "replay", "evt_1", "--again");
  await summary(gateway, 0, "replay", "--state", "erased", "--again", "--yes");
  assert.equal((await summary(gateway, 0, "reconcile", "--repair", "--yes")).lost, 0);
  assert.equal((await gateway.cli("show", "evt_1", "--body")).code, 1);

  const { id } = await gateway.deliver({ id: "evt_last" });
  await eventually(async () =>
    (await gateway.database.sql`select from hookjet.inspections where event_id = ${id}`).length
  );
  await inspected(2);
  await assertStreamHolds(gateway, ["evt_other", "evt_last"]);
  await assertLedgerLacks(gateway, PERSON);
  const { state, actions } = await gateway.show("evt_1");
  assert.deepEqual([state, actions.at(-1).kind, actions.at(-1).actor], ["erased", "erase", "ada"]);
});

Deno.test("erase removes a recorded upstream reply and a dead letter, and names what it cannot reach", async () => {
  await using upstream = startReceiver(() => new Response(PERSON));
  await using crm = startReceiver(answer(500));
  await using gateway = await start({
    orders: { http_request: { url: upstream.url }, respond: "upstream" },
    refunds: { deliver: [{ name: "crm", ...webhook(crm), retry: NO_RETRIES, dead_letter: stream("DEAD") }] },
  });
  assert.equal((await gateway.deliver(REQUEST)).text, PERSON);
  await gateway.deliver({ ...REQUEST, flow: "refunds" });
  assert.ok(!(await gateway.cli("show", "evt_1", "--json")).stdout.includes(btoa(PERSON)));

  const { beyondReach } = await summary(gateway, 0, "erase", "--sender-id", "evt_1", "--yes");
  assert.deepEqual(beyondReach, ["orders/http_request"]);
  await assertStreamHolds(gateway, [], "DEAD");
  await assertLedgerLacks(gateway, PERSON);
  assertReply(await gateway.deliver({ ...REQUEST, attempt: 2 }), 200, "duplicate");
});

Deno.test("erase spares another event's message that has taken the same sequence number", async () => {
  await using gateway = await start({ orders: { deliver: [BUS] } });
  await gateway.deliver(REQUEST);
  await (await gateway.nats.manager()).streams.delete("WEBHOOKS");
  await gateway.restart();
  await gateway.deliver({ id: "evt_other" });

  assert.equal((await summary(gateway, 0, "erase", "evt_1", "--yes")).deletedMessages, 0);
  await assertStreamHolds(gateway, ["evt_other"]);
});

Deno.test("erase finds a message that has no receipt, and the retry loop does not send it again", async () => {
  await using gateway = await startProxiedGateway("nats", { flows: asYaml({ orders: { deliver: [BUS] } }) });
  await stallDelivery(gateway, "drop_replies", REQUEST);
  await gateway.kill();
  gateway.proxy.heal();

  assert.equal((await summary(gateway, 0, "erase", "evt_1", "--yes")).deletedMessages, 1);
  const publishes = await gateway.nats.countPublishes();
  await gateway.start();
  await eventually(async () => await gateway.database.count("claims") === 0);
  assert.deepEqual([await gateway.database.count("backlog"), await publishes()], [0, 0]);
  await assertStreamHolds(gateway, []);
});

Deno.test("an erasure that NATS was down for exits 1, and a second finishes it", async () => {
  await using gateway = await start({ orders: { deliver: [BUS] } });
  await gateway.deliver(REQUEST);
  await gateway.nats.stop();
  assert.deepEqual((await summary(gateway, 1, "erase", "evt_1", "--yes")).problems, { failed: 1 });
  await assertLedgerLacks(gateway, PERSON);

  await gateway.nats.start();
  await gateway.json("erase", "--state", "erased", "--yes");
  await assertStreamHolds(gateway, []);
});
