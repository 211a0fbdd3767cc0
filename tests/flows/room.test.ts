import assert from "node:assert/strict";
import { assertReply, ORDERS_FLOW, senderIds, startGateway, startReceiver } from "../support/mod.ts";

Deno.test("a webhook that hangs on large bodies leaves room for other flows' async deliveries", async () => {
  await using stuck = startReceiver(() => "hang");
  const source = ORDERS_FLOW.split("deliver:")[0];
  const webhook = `{ url: "${stuck.url}", secret: { env: OUT }, timeout: 60s }`;
  await using gateway = await startGateway({
    flows: {
      stuck: `${source}deliver: [{ name: crm, delivery_mode: async, webhook: ${webhook} }]`,
      orders: `${ORDERS_FLOW}    delivery_mode: async\n`,
    },
    env: { OUT: "whsec_c2VjcmV0c2VjcmV0c2VjcmV0" },
  });
  // Sixteen of these weigh exactly as much as there is room.
  const body = JSON.stringify("x".repeat(63 * 128 * 1024));
  for (let n = 0; n < 16; n++) assertReply(await gateway.deliver({ flow: "stuck", body }), 202, "queued");
  await stuck.waitForRequests(9);

  assertReply(await gateway.deliver({ id: "healthy" }), 202, "queued");
  assert.deepEqual(senderIds(await gateway.nats.waitForMessages(1)), ["healthy"]);
  assert.equal(stuck.requests.length, 9);
});
