import assert from "node:assert/strict";
import { join } from "node:path";
import {
  assertReply,
  eventually,
  hookdeckFlow,
  jetstream,
  ORDERS_FLOW,
  SECRET,
  startGateway,
  startLoad,
  tempFolder,
  writeFile,
} from "../support/mod.ts";
import { assertAllDispatched } from "./load.ts";

const withSecret = (secret) => ORDERS_FLOW.replace("{ env: HOOKDECK_SIGNING_SECRET }", secret);
const put = (gateway, name, text) => writeFile(join(gateway.folder, "flows", name), text);

/** Sends SIGHUP, and resolves with the log line that says how it went. */
function reload(gateway) {
  const outcomes = () => gateway.logs.filter(({ msg }) => msg.startsWith("reload"));
  const before = outcomes().length;
  gateway.signal("SIGHUP");
  return eventually(() => outcomes()[before]);
}

async function reloadMetric(gateway) {
  return /^hookjet_reload_succeeded (\d)$/m.exec((await gateway.admin("/metrics")).text)?.[1];
}

Deno.test("reloads under load drop no request, even to a subject that the stream did not have", async () => {
  await using gateway = await startGateway();
  await using load = startLoad(gateway);
  const subjects = ["webhooks.a", "webhooks.b", "webhooks.c"];
  await load.waitForMore(30);
  for (const subject of subjects) {
    put(gateway, "orders.yaml", hookdeckFlow({ bus: jetstream({ subject }) }));
    assert.equal((await reload(gateway)).msg, "reloaded");
    await load.waitForMore(30);
  }

  await assertAllDispatched(gateway, load);
  const used = new Set((await gateway.nats.messages()).map(({ subject }) => subject));
  assert.deepEqual([...used], ["webhooks.orders", ...subjects]);
});

Deno.test("a reload serves a new flow, and stops serving one that was removed", async () => {
  await using gateway = await startGateway();
  put(gateway, "refunds.yaml", hookdeckFlow({ bus: jetstream({ stream: "REFUNDS", subject: "refunds" }) }));
  Deno.removeSync(join(gateway.folder, "flows/orders.yaml"));
  assert.deepEqual((await reload(gateway)).flows, ["refunds"]);

  assertReply(await gateway.deliver({ flow: "refunds" }), 200, "dispatched");
  assertReply(await gateway.deliver(), 404, "no_route");
});

Deno.test("a secret file rotates by reloads: both secrets work, then only the new one", async () => {
  await using gateway = await startGateway({
    flows: { orders: withSecret("[{ file: current }, { file: previous }]") },
    files: { current: "old\n" },
  });
  assertReply(await gateway.deliver({ secret: "new" }), 401, "bad_signature");

  put(gateway, "previous", "old\n");
  put(gateway, "current", "new\n");
  await reload(gateway);
  assertReply(await gateway.deliver({ secret: "old" }), 200, "dispatched");
  assertReply(await gateway.deliver({ secret: "new" }), 200, "dispatched");

  Deno.removeSync(join(gateway.folder, "flows/previous"));
  await reload(gateway);
  assertReply(await gateway.deliver({ secret: "old" }), 401, "bad_signature");
  assertReply(await gateway.deliver({ secret: "new" }), 200, "dispatched");
});

Deno.test("a reload that would leave a working flow with no secret is refused", async () => {
  await using gateway = await startGateway({
    flows: { orders: withSecret("{ file: secret }") },
    files: { secret: SECRET },
  });
  put(gateway, "secret", "");
  assert.match((await reload(gateway)).error, /orders would have no secret: the file \S+ is empty/);
  assertReply(await gateway.deliver(), 200, "dispatched");
});

Deno.test("a reload finds a secret that was missing, in the environment file or among systemd's credentials", async () => {
  const folder = tempFolder({ "hookjet.env": "" });
  await using gateway = await startGateway({
    flows: { orders: withSecret("[{ env: LATE }, { credential: hookdeck }]") },
    env: { HOOKJET_ENV_FILE: join(folder, "hookjet.env"), CREDENTIALS_DIRECTORY: folder },
  });
  assert.equal((await reload(gateway)).msg, "reloaded");
  assertReply(await gateway.deliver({ secret: "one" }), 503, "no_secret");

  writeFile(join(folder, "hookjet.env"), "LATE=one\n");
  writeFile(join(folder, "hookdeck"), "two");
  await reload(gateway);
  assertReply(await gateway.deliver({ secret: "one" }), 200, "dispatched");
  assertReply(await gateway.deliver({ secret: "two" }), 200, "dispatched");
});

Deno.test("a bad file keeps the old configuration, and says so in the log and a metric until it is mended", async () => {
  await using gateway = await startGateway();
  put(gateway, "orders.yaml", ORDERS_FLOW.replace("provider: hookdeck", "provider: hookdek"));
  put(gateway, "refunds.yaml", ORDERS_FLOW);
  const { level, error } = await reload(gateway);
  assert.equal(level, "error");
  assert.match(error, /orders\.yaml:2: .*Did you mean "hookdeck"/);
  assertReply(await gateway.deliver(), 200, "dispatched");
  assertReply(await gateway.deliver({ flow: "refunds" }), 404, "no_route");
  assert.equal(await reloadMetric(gateway), "0");

  put(gateway, "orders.yaml", ORDERS_FLOW);
  await reload(gateway);
  assertReply(await gateway.deliver({ flow: "refunds" }), 200, "dispatched");
  assert.equal(await reloadMetric(gateway), "1");
});
