import assert from "node:assert/strict";
import { RetentionPolicy } from "@nats-io/jetstream";
import { Child, HOOKJET, ORDERS_FLOW, startGateway } from "../support/mod.ts";

Deno.test("tail", async (t) => {
  await using gateway = await startGateway({
    flows: {
      orders: ORDERS_FLOW,
      refunds: ORDERS_FLOW.replace("webhooks.orders", "webhooks.refunds"),
      jobs: ORDERS_FLOW.replace("WEBHOOKS", "JOBS").replace("webhooks.orders, create: true", "jobs.new"),
    },
  });
  async function follow(...args: string[]): Promise<Child> {
    const child = new Child([HOOKJET, "tail", ...args], { cwd: gateway.folder, env: gateway.env });
    await child.until(() => child.stderr.includes("Following"));
    return child;
  }
  const body = '{ "a":1.0, "a":2 }\n';
  await gateway.deliver({ id: "evt_old", body });

  await t.step("prints only its flow's new messages, with no terminal escape, until Ctrl-C", async () => {
    await using child = await follow("orders");
    await gateway.deliver({ id: "evt_refund", flow: "refunds" });
    (await gateway.nats.connection()).publish("webhooks.orders", "\x1b[2Jwiped\u009b31m");
    await child.until(() => child.stdout.includes("wiped"));
    await gateway.deliver({ id: "evt_new" });
    await child.until(() => child.stdout.includes("evt_new"));
    child.signal("SIGINT");
    const { code, stdout } = await child.result();
    assert.equal(code, 0);
    assert.deepEqual(stdout.trimEnd().split("\n").map((line) => line.split("  ").slice(2)), [
      ["webhooks.orders", "-", "\\u001b[2Jwiped\\u009b31m"],
      ["webhooks.orders", "evt_new", '{"order":"evt_new"}'],
    ]);
  });

  await t.step("reads back from a time, with the exact body as JSON", async () => {
    const [first, second] = await gateway.json(
      "tail",
      "--stream",
      "WEBHOOKS",
      "--since",
      "1h",
      "--limit",
      "2",
    );
    assert.deepEqual([first.seq, first.body, first.headers["Hookjet-Event-Id"]], [1, body, "evt_old"]);
    assert.equal(second.subject, "webhooks.refunds");
  });

  await t.step("exits 1 on a missing stream, and 2 on an unknown flow", async () => {
    const [missing, unknown] = await Promise.all([
      gateway.cli("tail", "jobs"),
      gateway.cli("tail", "ordres"),
    ]);
    assert.deepEqual([missing.code, unknown.code], [1, 2]);
    assert.match(missing.stderr, /no stream JOBS/);
    assert.match(unknown.stderr, /Did you mean "orders"/);
  });

  await t.step("takes nothing from a work queue", async () => {
    const manager = await gateway.nats.manager();
    await manager.streams.add({ name: "JOBS", subjects: ["jobs.>"], retention: RetentionPolicy.Workqueue });
    await using child = await follow("--limit", "1", "--full");
    await gateway.deliver({ id: "evt_job", flow: "jobs" });
    assert.match((await child.result()).stdout, /^Hookjet-Event-Id: evt_job$/m);
    const { messages, consumer_count } = (await manager.streams.info("JOBS")).state;
    assert.deepEqual([messages, consumer_count], [1, 0]);
  });
});
