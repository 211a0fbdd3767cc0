import assert from "node:assert/strict";
import {
  assertReply,
  assertStreamHolds,
  createGateway,
  hookdeck,
  makeCertificates,
  request,
  startGateway,
} from "../support/mod.ts";

const { ca, server, client: other } = await makeCertificates();
const tls = { HOOKJET_TLS_CERT: server.cert, HOOKJET_TLS_KEY: server.key };

Deno.test("with a certificate and key, ingress speaks only HTTPS and the admin listener stays plain", async () => {
  await using gateway = await startGateway({ env: tls });
  using client = Deno.createHttpClient({ caCerts: [Deno.readTextFileSync(ca)] });
  const url = `${gateway.url.replace("http:", "https:")}/hooks/orders`;

  assertReply(await request(url, { ...hookdeck({ id: "evt_1" }), client }), 200, "dispatched");
  await assert.rejects(gateway.deliver({ id: "evt_plain" }));
  assert.equal((await gateway.admin("/readyz")).status, 200);
  await assertStreamHolds(gateway, ["evt_1"]);
});

Deno.test("a mistake in the TLS settings stops the start, and never falls back to plain HTTP", async () => {
  await using gateway = await createGateway();
  for (
    const [change, message] of [
      [{ HOOKJET_TLS_KEY: undefined }, /Set both HOOKJET_TLS_CERT and HOOKJET_TLS_KEY/],
      [{ HOOKJET_TLS_CERT: "missing.pem" }, /HOOKJET_TLS_CERT: there is no file missing.pem/],
      [{ HOOKJET_TLS_CERT: "flows/orders.yaml" }, /Cannot open the ingress listener/],
      [{ HOOKJET_TLS_KEY: other.key }, /Cannot open the ingress listener/],
    ]
  ) {
    Object.assign(gateway.env, tls, change);
    const { code, stderr } = await gateway.cli("serve");
    assert.equal(code, 1);
    assert.match(stderr, message);
  }
});
