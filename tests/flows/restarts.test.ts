// Events that are under way when the process dies, or when their flow changes.
import assert from "node:assert/strict";
import { join } from "node:path";
import { assertReply, eventually, startReceiver, writeFile } from "../support/mod.ts";
import {
  answer,
  asYaml,
  QUICKLY,
  redeliver,
  requestsFor,
  serve,
  waitForDelivery,
  webhook,
} from "./support.ts";

const [steady, crm] = [startReceiver(), startReceiver()];
const target = (more = {}) => ({ name: "crm", ...webhook(crm, { timeout: "60s" }), retry: QUICKLY, ...more });
const HOLD = { retry: { ...QUICKLY, on_unknown: "hold" } };
const ASYNC = { delivery_mode: "async" };
const FLOWS = {
  later: { deliver: [target(ASYNC)] },
  careful: { deliver: [target(HOLD)] },
  careful_later: { deliver: [target({ ...HOLD, ...ASYNC })] },
  fan: { deliver: [{ name: "steady", ...webhook(steady) }, target()] },
  shared: { batch: { mode: "shared" }, replay_guard: { key: ["body.id"] }, deliver: [target()] },
  proxy: { http_request: { url: crm.url } },
  private: { capture_failures: false, deliver: [target()] },
  renamed: { deliver: [target()] },
  removed: { deliver: [target()] },
};
const gateway = await serve(FLOWS);
const webhookIds = (id) => requestsFor(crm, id).map(({ headers }) => headers["webhook-id"]);

Deno.test("after kill -9 in the middle of deliveries", async (t) => {
  crm.respond = () => "hang";
  assertReply(await gateway.deliver({ flow: "later", id: "later" }), 202, "queued");
  assertReply(await gateway.deliver({ flow: "careful_later", id: "careful_later" }), 202, "queued");
  assertReply(await gateway.deliver({ flow: "shared", body: '[{"id":"a"},{"id":"b"}]' }), 200, "queued");
  const cutOff = ["careful", "fan", "proxy", "private"].map((flow) =>
    assert.rejects(gateway.deliver({ flow, id: flow }))
  );
  await crm.waitForRequests(8);
  await gateway.kill();
  await Promise.all(cutOff);
  crm.respond = answer(200);
  await gateway.start();

  await t.step("what was acknowledged as async or as a shared batch arrives, under the same id", async () => {
    for (const id of ["later", "a", "b"]) {
      await gateway.waitForState(id, "delivered");
      const [sent, ...again] = webhookIds(id);
      assert.deepEqual(again, [sent]);
    }
  });

  await t.step("a fan-out is finished without repeating the destination that had confirmed", async () => {
    await gateway.waitForState("fan", "delivered");
    assert.equal(requestsFor(steady, "fan").length, 1);
  });

  await t.step("a try under hold, or to an upstream, is held and not repeated", async () => {
    for (const flow of ["careful", "careful_later", "proxy"]) {
      await gateway.waitForState(flow, "unknown");
      assertReply(await redeliver(gateway, { flow, id: flow, attempt: 2 }), 503, "publish_error");
      assert.equal(webhookIds(flow).length, 1);
    }
  });

  await t.step("an event with no stored body waits for its sender", async () => {
    await gateway.waitForState("private", "failed");
    assertReply(await redeliver(gateway, { flow: "private", id: "private" }), 200, "dispatched");
  });
});

async function reload(flows) {
  const reloads = () => gateway.logs.filter(({ msg }) => msg === "reloaded").length;
  const before = reloads();
  const folder = join(gateway.folder, "flows");
  Deno.removeSync(folder, { recursive: true });
  for (const [name, yaml] of Object.entries(asYaml(flows))) writeFile(join(folder, `${name}.yaml`), yaml);
  gateway.signal("SIGHUP");
  await eventually(() => reloads() > before);
}

Deno.test("an event whose flow or destination has gone waits visibly, and goes nowhere else", async () => {
  crm.respond = answer(500);
  for (const flow of ["renamed", "removed"]) await gateway.deliver({ flow, id: flow });
  const { removed: _, ...rest } = FLOWS;
  await reload({ ...rest, renamed: { deliver: [{ name: "other", ...webhook(steady) }] } });

  for (const flow of ["renamed", "removed"]) {
    await eventually(() =>
      gateway.logs.some((line) =>
        /in no flow/.test(line.msg) && line.flow === flow && line.destination === "crm"
      )
    );
  }
  const reply = await redeliver(gateway, { flow: "renamed", id: "renamed", attempt: 2 });
  assertReply(reply, 503, "publish_error");
  assert.match(reply.message, /"crm": it is no longer in the flow/);
  for (const id of ["renamed", "removed"]) await waitForDelivery(gateway, id, "crm", "retrying");

  crm.respond = answer(200);
  await reload(FLOWS);
  for (const id of ["renamed", "removed"]) await gateway.waitForState(id, "delivered");
  assert.deepEqual(requestsFor(steady, "renamed"), []);
});
