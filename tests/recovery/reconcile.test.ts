import assert from "node:assert/strict";
import { cpSync, rmSync } from "node:fs";
import { asYaml } from "../flows/support.ts";
import {
  assertStreamHolds,
  eventually,
  stallDelivery,
  startProxiedGateway,
  tempFolder,
} from "../support/mod.ts";
import { BUS, deliverAll, numbered, start, summary } from "./support.ts";

const ORDERS = { orders: { deliver: [BUS] } };
const creating = (create) => ({ orders: { deliver: [{ ...BUS, jetstream: { ...BUS.jetstream, create } }] } });

async function withNatsStopped(gateway, change) {
  await gateway.stop();
  await gateway.nats.stop();
  change();
  await gateway.nats.start();
  await gateway.start();
}

Deno.test("after the store is rolled back and reused, --repair restores exactly the lost events", async () => {
  await using gateway = await start(ORDERS);
  const { store } = gateway.nats;
  const [before, lost, after] = [numbered(20, "before"), numbered(30, "lost"), numbered(10, "after")];
  const backup = tempFolder();
  await deliverAll(gateway, before);
  await withNatsStopped(gateway, () => cpSync(store, backup, { recursive: true }));
  await deliverAll(gateway, lost);
  const originals = (await gateway.nats.messages()).slice(before.length);
  await withNatsStopped(gateway, () => {
    rmSync(store, { recursive: true });
    cpSync(backup, store, { recursive: true });
  });
  await deliverAll(gateway, after);

  const check = await summary(gateway, 1, "reconcile");
  assert.deepEqual([check.present, check.lost], [30, 30]);
  assert.deepEqual(check.losses.map(({ senderId }) => senderId).sort(), lost.toSorted());
  assert.equal((await gateway.cli("reconcile", "--repair")).code, 2);
  await assertStreamHolds(gateway, [...before, ...after]);

  const publishes = await gateway.nats.countPublishes();
  assert.equal((await summary(gateway, 0, "reconcile", "--repair", "--yes")).repaired, 30);
  assert.equal(await publishes(), 30);
  await assertStreamHolds(gateway, [...before, ...lost, ...after]);
  const contents = (messages) => new Map(messages.map(({ headers, text }) => [text, headers]));
  assert.deepEqual(contents((await gateway.nats.messages()).slice(30)), contents(originals));
  assert.equal((await summary(gateway, 0, "reconcile")).present, 60);
});

Deno.test("two repairs of a purged stream, which still remembers the ids, leave one copy of each", async () => {
  await using gateway = await start(ORDERS);
  const ids = numbered(50);
  await deliverAll(gateway, ids);
  await (await gateway.nats.manager()).streams.purge("WEBHOOKS");

  await Promise.all([1, 2].map(() => gateway.cli("reconcile", "--repair", "--yes")));
  await assertStreamHolds(gateway, ids);
  assert.equal((await summary(gateway, 0, "reconcile")).present, 50);
});

Deno.test("a deleted stream is all lost: a check leaves it so, and a repair refills it as far as bodies last", async () => {
  await using gateway = await start(ORDERS);
  const { id } = await gateway.deliver({ id: "evt_pruned" });
  await gateway.deliver({ id: "evt_kept" });
  await gateway.stop();
  await gateway.database.sql`delete from hookjet.bodies where event_id = ${id}`;
  const { streams } = await gateway.nats.manager();
  await streams.delete("WEBHOOKS");

  assert.equal((await summary(gateway, 1, "reconcile")).lost, 2);
  await assert.rejects(streams.info("WEBHOOKS"), /not found/);
  const { repaired, problems } = await summary(gateway, 1, "reconcile", "--repair", "--yes");
  assert.deepEqual([repaired, problems], [1, { pruned: 1 }]);
  await assertStreamHolds(gateway, ["evt_kept"]);
});

Deno.test("messages that expired are not lost", async () => {
  await using gateway = await start(creating({ max_age: "1s" }));
  await gateway.deliver();
  await eventually(async () =>
    (await (await gateway.nats.manager()).streams.info("WEBHOOKS")).state.messages === 0
  );
  const { expired, lost, repaired } = await summary(gateway, 0, "reconcile", "--repair", "--yes");
  assert.deepEqual([expired, lost, repaired], [1, 0, 0]);
});

Deno.test("messages that a work queue handed out are not lost, and checking takes none from it", async () => {
  await using gateway = await start(creating(false));
  const manager = await gateway.nats.manager();
  await manager.streams.add({ name: "WEBHOOKS", subjects: ["webhooks.>"], retention: "workqueue" });
  await manager.consumers.add("WEBHOOKS", { durable_name: "worker", ack_policy: "explicit" });
  await deliverAll(gateway, numbered(3));
  const worker = await manager.jetstream().consumers.get("WEBHOOKS", "worker");
  await (await worker.next()).ackAck();
  await eventually(async () => (await manager.streams.info("WEBHOOKS")).state.messages === 2);

  const { present, consumed, lost } = await summary(gateway, 0, "reconcile", "--repair", "--yes");
  assert.deepEqual([present, consumed, lost], [2, 1, 0]);
  assert.equal((await manager.streams.info("WEBHOOKS")).state.messages, 2);
});

Deno.test("with NATS down, reconcile fails and calls nothing lost", async () => {
  await using gateway = await start(ORDERS);
  await gateway.deliver();
  await gateway.nats.stop();
  const { code, stdout, stderr } = await gateway.cli("reconcile");
  assert.deepEqual([code, stdout], [1, ""]);
  assert.match(stderr, /NATS is unreachable/);
});

for (
  const [finisher, finish] of [
    ["a restart", (gateway) => gateway.start()],
    ["a replay", (gateway) => gateway.json("replay", "--yes")],
  ]
) {
  Deno.test(`a crash after publishing, with ${finisher} later than the duplicate window, leaves one copy`, async () => {
    await using gateway = await startProxiedGateway("nats", {
      flows: asYaml(creating({ duplicate_window: "200ms" })),
    });
    await stallDelivery(gateway, "drop_replies", { id: "evt_1" });
    await gateway.kill();
    gateway.proxy.heal();

    // The window has passed once an id that was published after the event's is taken a second time.
    const client = (await gateway.nats.manager()).jetstream();
    const probe = () => client.publish("webhooks.probe", "", { msgID: "probe" });
    await probe();
    await eventually(async () => !(await probe()).duplicate);

    await finish(gateway);
    await gateway.waitForState("evt_1", "delivered");
    await assertStreamHolds(gateway, ["evt_1", undefined, undefined]);
    assert.equal((await gateway.show("evt_1")).deliveries[0].receipt.seq, 1);
  });
}
