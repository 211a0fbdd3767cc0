import assert from "node:assert/strict";
import { join } from "node:path";
import { Child, createDatabase, eventually, ROOT, startGateway } from "../support/mod.ts";

function startConsumer(gateway, app) {
  const script = join(ROOT, "docs/consumer/consumer.ts");
  return new Child([Deno.execPath(), "run", "--allow-net", "--allow-env", script], {
    cwd: ROOT,
    env: { APP_DATABASE_URL: app.url, NATS_URL: gateway.nats.url, ACK_WAIT_MS: "500" },
  });
}

async function hasAcknowledged(gateway, count) {
  const { ack_floor } = await (await gateway.nats.manager()).consumers.info("WEBHOOKS", "orders");
  return ack_floor.stream_seq === count;
}

async function work({ sql }) {
  const [row] = await sql`
    select count(*)::int as orders, sum(builds)::int as builds, (select count(*)::int from emails) as emails
    from orders
  `;
  return { ...row };
}

const deliver = (gateway, count) => Promise.all(Array.from({ length: count }, () => gateway.deliver()));

Deno.test("a consumer killed in the middle of a transaction does each event's work once", async () => {
  await using gateway = await startGateway();
  await using app = await createDatabase();
  await deliver(gateway, 20);
  await using first = startConsumer(gateway, app);
  await first.until(() => hasAcknowledged(gateway, 20));

  await app.sql.begin(async (sql) => {
    // It stops at its last statement, with its keys and the order written but not committed.
    await sql`lock table emails`;
    await deliver(gateway, 20);
    await eventually(async () =>
      (await app.sql`select from pg_locks where relation = 'emails'::regclass and not granted`).length
    );
    await first.kill();
  });
  assert.deepEqual(await work(app), { orders: 20, builds: 20, emails: 20 });

  await using second = startConsumer(gateway, app);
  await second.until(() => hasAcknowledged(gateway, 40));
  assert.deepEqual(await work(app), { orders: 40, builds: 40, emails: 40 });
});

Deno.test("the consumer skips a message that comes again, but redoes an order for replay --again", async () => {
  await using gateway = await startGateway();
  await using app = await createDatabase();
  const body = '{ "a":1.0, "a":2 }\n';
  await gateway.deliver({ id: "evt_1", body });
  await using first = startConsumer(gateway, app);
  await first.until(() => hasAcknowledged(gateway, 1));

  // As when it dies between the commit and the acknowledgement.
  await first.kill();
  await (await gateway.nats.manager()).consumers.delete("WEBHOOKS", "orders");
  await using second = startConsumer(gateway, app);
  await second.until(() => hasAcknowledged(gateway, 1));
  assert.deepEqual(await work(app), { orders: 1, builds: 1, emails: 1 });
  assert.equal((await app.sql`select body from orders`)[0].body.toString(), body);

  await gateway.json("replay", "evt_1", "--again", "--yes");
  await second.until(() => hasAcknowledged(gateway, 2));
  assert.deepEqual(await work(app), { orders: 1, builds: 2, emails: 1 });
});
