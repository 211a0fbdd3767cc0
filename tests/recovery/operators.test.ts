import assert from "node:assert/strict";
import { Ledger } from "../../src/ledger/ledger.ts";
import { idempotently } from "../../src/recovery/mod.ts";
import { assertReply, assertStreamHolds, createDatabase, startReceiver } from "../support/mod.ts";
import { answer, BUS, deliverAll, NO_RETRIES, numbered, start, summary, webhook } from "./support.ts";

const failing = (name, receiver) => ({ name, ...webhook(receiver), retry: NO_RETRIES });

Deno.test("resolve needs a note, closes only the named destination, and no sender overrides it", async () => {
  await using crm = startReceiver(answer(500));
  await using erp = startReceiver(answer(500));
  await using gateway = await start({
    orders: { delivery_failure_policy: "skip_failed", deliver: [failing("crm", crm), failing("erp", erp)] },
  });
  await gateway.deliver({ id: "evt_1" });
  assert.equal((await gateway.cli("resolve", "evt_1")).code, 2);
  assert.equal((await gateway.cli("dismiss", "--yes")).code, 2);

  await gateway.json("resolve", "evt_1", "--destination", "crm", "--note", "typed in", "--actor", "ada");
  assert.equal((await gateway.show("evt_1")).state, "failed");
  await gateway.json("dismiss", "evt_1", "--actor", "bob");
  assertReply(await gateway.deliver({ id: "evt_1", attempt: 2, trigger: "MANUAL" }), 200, "duplicate");

  const { deliveries, actions } = await gateway.show("evt_1");
  assert.deepEqual(deliveries.map(({ state }) => state), ["resolved", "dismissed"]);
  assert.deepEqual(
    actions.map(({ actor, kind, destinations, note }) => [actor, kind, destinations, note]),
    [["ada", "resolve", ["crm"], "typed in"], ["bob", "dismiss", ["erp"], undefined]],
  );
  assert.deepEqual([crm.requests.length, erp.requests.length], [1, 1]);
});

Deno.test("of three operators racing over the same events, each event gets one winner", async () => {
  await using crm = startReceiver(answer(500));
  const deliver = [{ ...failing("crm", crm), ...webhook(crm, { concurrency: 128 }) }];
  await using gateway = await start({ orders: { deliver } });
  const ids = numbered(300);
  await deliverAll(gateway, ids);
  crm.respond = answer(200);
  crm.requests.length = 0;

  const results = await Promise.all([["replay"], ["dismiss"], ["resolve", "--note", "by hand"]].map(
    async (command) => JSON.parse((await gateway.cli(...command, ...ids, "--json")).stdout),
  ));
  assert.equal(results.reduce((sum, { changed }) => sum + changed, 0), ids.length);
  const rows = await gateway.database.sql`
    select e.state, a.kind from hookjet.events e join hookjet.actions a on a.event_id = e.id
  `;
  const outcomes = { replay: "delivered", dismiss: "dismissed", resolve: "resolved" };
  assert.equal(rows.length, ids.length);
  assert.deepEqual(rows.filter(({ state, kind }) => outcomes[kind] !== state), []);
  assert.equal(crm.requests.length, results[0].changed);

  const late = await summary(gateway, 1, "dismiss", ids[0]);
  assert.deepEqual([late.changed, late.problems], [0, { closed: 1 }]);
});

Deno.test("an idempotency key returns the first result, refuses another request, and is its actor's own", async () => {
  await using gateway = await start({ orders: { deliver: [BUS] } });
  await gateway.deliver({ id: "evt_1" });
  const again = (
    actor,
    since,
  ) => ["replay", "--since", since, "--again", "--yes", "--actor", actor, "--idempotency-key", "k1"];

  const first = await summary(gateway, 0, ...again("ada", "1h"));
  assert.deepEqual(await summary(gateway, 0, ...again("ada", "1h")), first);
  const other = await gateway.cli(...again("ada", "2h"));
  assert.equal(other.code, 1);
  assert.match(other.stderr, /another request/);
  await assertStreamHolds(gateway, ["evt_1", "evt_1"]);

  await summary(gateway, 0, ...again("bob", "1h"));
  await assertStreamHolds(gateway, ["evt_1", "evt_1", "evt_1"]);
});

Deno.test("a key whose work is running is refused, and one whose work failed carries on from its start", async () => {
  await using database = await createDatabase();
  const ledger = new Ledger(database.url);
  await using cleanUp = new AsyncDisposableStack();
  cleanUp.defer(() => ledger.close());
  await ledger.open({ migrate: true });
  const ask = (request, work) => idempotently(ledger, { name: "ada" }, { key: "k1", request }, work);
  const [started, ended] = [Promise.withResolvers(), Promise.withResolvers()];

  const first = ask({ a: 1, b: 2 }, (startedAt) => {
    started.resolve(startedAt);
    return ended.promise;
  });
  const startedAt = await started.promise;
  await assert.rejects(ask({ a: 1, b: 2 }, assert.fail), { kind: "in_progress" });
  ended.reject(new Error("cut short"));
  await assert.rejects(first, /cut short/);

  const second = await ask({ b: 2, a: 1 }, (startedAt) => Promise.resolve({ startedAt }));
  assert.deepEqual(second, { result: { startedAt }, repeated: false });
  assert.deepEqual(await ask({ a: 1, b: 2 }, assert.fail), { result: { startedAt }, repeated: true });
});
