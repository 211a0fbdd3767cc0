import assert from "node:assert/strict";
import { join } from "node:path";
import {
  assertReply,
  Child,
  eventually,
  freePort,
  hookdeck,
  request,
  startGateway,
  startLoad,
  tempFolder,
} from "../support/mod.ts";
import { assertAllDispatched } from "./load.ts";

/** It never retries or redispatches, so it hides nothing that an instance refuses. */
function startBalancer(addresses) {
  const url = `http://127.0.0.1:${freePort()}`;
  const folder = tempFolder({
    "haproxy.cfg": `
      global
        maxconn 200
      listen hookjet
        bind ${new URL(url).host}
        mode http
        retries 0
        timeout connect 10s
        timeout client 60s
        timeout server 60s
        timeout check 10s
        option httpchk GET /readyz
        stats uri /stats
        default-server check inter 100ms fall 1 rise 1
        ${addresses.map((address, index) => `server instance${index} ${address}`).join("\n")}
    `.trimEnd() + "\n",
  });
  return {
    child: new Child(["haproxy", "-db", "-f", join(folder, "haproxy.cfg")]),
    deliver: (options) => request(`${url}/hooks/orders`, hookdeck(options)),
    hasAllUp: async () =>
      (await request(`${url}/stats;csv`)).text.match(/,instance\d,.*,UP,/g)?.length === addresses.length,
  };
}

Deno.test("on SIGTERM readiness fails first, and requests are still served", async () => {
  await using gateway = await startGateway({ env: { HOOKJET_DRAIN_DELAY: "10m" } });
  gateway.signal("SIGTERM");
  await gateway.waitForLog("stopping");

  for (const reply of [await gateway.request("/readyz"), await gateway.admin("/readyz")]) {
    assert.deepEqual([reply.status, reply.json], [503, { status: "leaving" }]);
  }
  assert.equal((await gateway.request("/healthz")).status, 200);
  const reply = await gateway.deliver();
  assertReply(reply, 200, "dispatched");
  assert.equal(reply.headers.get("connection"), "close");
});

Deno.test("a rolling restart behind a health-checking proxy refuses, loses and repeats nothing", async () => {
  const addresses = [freePort(), freePort()].map((port) => `127.0.0.1:${port}`);
  await using first = await startGateway({
    env: { HOOKJET_LISTEN: addresses[0], HOOKJET_DRAIN_DELAY: "2s" },
  });
  await using second = await first.another({ env: { HOOKJET_LISTEN: addresses[1] } });
  const balancer = startBalancer(addresses);
  await using haproxy = balancer.child;
  await haproxy.until(balancer.hasAllUp);
  const publishes = await first.nats.countPublishes();

  await using load = startLoad(balancer, { senders: 4 });
  for (const instance of [first, second]) {
    await load.waitForMore(50);
    assert.equal(await instance.stop(), 0);
    await load.waitForMore(50);
    await instance.start();
    await eventually(balancer.hasAllUp);
  }
  await load.waitForMore(50);

  await assertAllDispatched(first, load);
  assert.equal(await publishes(), load.results.size);
});
