import assert from "node:assert/strict";
import {
  assertNothingLostOrRepeated,
  assertReply,
  eventually,
  startLoad,
  startReceiver,
} from "../support/mod.ts";
import {
  answer,
  BUS,
  deliverAll,
  listed,
  NO_RETRIES,
  NOT_SOON,
  numbered,
  start,
  webhook,
} from "./support.ts";

const BRIEF = { HOOKJET_KEEP_BODIES: "200ms", HOOKJET_KEEP_KEYS: "200ms" };

function waitForCount({ database }, table, count) {
  return eventually(async () => await database.count(table) === count);
}

/** Makes events as old as if they had arrived, and last changed, that many days ago. */
async function age({ database: { sql } }, senderId, { arrived, changed = arrived }) {
  const shift = String(BigInt(arrived * 86_400_000) << 20n);
  const [{ id }] = await sql`
    update hookjet.events set seq = seq - ${shift}::bigint, updated_at = now() - ${changed} * interval '1 day'
    where sender_id = ${senderId} returning id
  `;
  await sql`update hookjet.bodies set seq = seq - ${shift}::bigint where event_id = ${id}`;
}

Deno.test("by default a body lasts 7 days and a key 30, from when the event finished; a marker lasts longer", async () => {
  await using gateway = await start({ orders: { deliver: [BUS] } });
  const ages = {
    young: { arrived: 6 },
    key_only: { arrived: 8 },
    late: { arrived: 40, changed: 6 },
    old: { arrived: 31 },
    marker: { arrived: 90, changed: 31 },
    old_marker: { arrived: 90, changed: 36 },
  };
  await deliverAll(gateway, Object.keys(ages));
  await gateway.json("erase", "marker", "old_marker", "--yes");
  await gateway.stop();
  for (const [id, days] of Object.entries(ages)) await age(gateway, id, days);
  await gateway.database.sql`update hookjet.actions set at = now() - interval '36 days'`;
  await gateway.start();

  await waitForCount(gateway, "actions", 1);
  assert.deepEqual(
    (await gateway.json("events")).map(({ senderId, bodyKept }) => [senderId, bodyKept]),
    [["young", true], ["key_only", false], ["late", true], ["marker", false]],
  );
  assert.equal(await gateway.database.count("bodies"), 2);
  assertReply(await gateway.deliver({ id: "key_only" }), 200, "duplicate");
});

Deno.test("unfinished events are never pruned, however many finished ones lie behind them", async () => {
  await using crm = startReceiver(answer(500));
  await using slow = startReceiver(() => "hang");
  await using gateway = await start({
    orders: { deliver: [BUS] },
    failed: { deliver: [{ name: "crm", ...webhook(crm), retry: NO_RETRIES }] },
    retrying: { deliver: [{ name: "crm", ...webhook(crm), retry: NOT_SOON }] },
    unknown: {
      deliver: [{ name: "crm", ...webhook(slow, { timeout: "100ms" }), retry: { on_unknown: "hold" } }],
    },
  }, { env: BRIEF });
  for (const flow of ["failed", "retrying", "unknown"]) await gateway.deliver({ id: flow, flow });
  await deliverAll(gateway, numbered(600, "rejected"), { body: "{" });
  await deliverAll(gateway, numbered(1100));

  await waitForCount(gateway, "events", 603);
  assert.equal((await listed(gateway, "--state", "unfinished", "--all")).length, 603);
  assert.equal(await gateway.database.count("bodies"), 603);

  await gateway.json("dismiss", "--state", "unfinished", "--yes");
  for (const table of ["events", "bodies", "actions"]) await waitForCount(gateway, table, 0);
});

Deno.test("an event that someone holds is left alone until it is released", async () => {
  await using gateway = await start({ orders: { deliver: [BUS] } });
  const { id } = await gateway.deliver({ id: "held" });
  await gateway.deliver({ id: "free" });
  await gateway.stop();
  const holder = await gateway.database.sql.reserve();
  await holder`select pg_advisory_lock(uuid_hash_extended(${id}::uuid, 0))`;
  Object.assign(gateway.env, BRIEF);
  await gateway.start();

  await waitForCount(gateway, "events", 1);
  assert.equal((await gateway.show("held")).bodyKept, true);
  await holder`select pg_advisory_unlock_all()`;
  holder.release();
  await waitForCount(gateway, "events", 0);
});

Deno.test("two instances pruning under load refuse nothing and lose nothing", async () => {
  await using gateway = await start({ orders: { deliver: [BUS] } }, {
    env: { HOOKJET_KEEP_BODIES: "100ms" },
  });
  await using other = await gateway.another();
  await using load = startLoad(gateway);
  await load.waitForMore(1500);
  await load.stop();

  assert.equal(load.acknowledged.length, load.results.size);
  await assertNothingLostOrRepeated(gateway, load.acknowledged);
  await waitForCount(gateway, "bodies", 0);
  assert.deepEqual([...gateway.logs, ...other.logs].filter(({ msg }) => msg.startsWith("pruning")), []);
});
