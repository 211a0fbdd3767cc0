import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { PROVIDERS } from "../../src/senders/mod.ts";
import { WEBHOOK_SECRET } from "../flows/support.ts";
import { flow, messagesOf, serve, source } from "./support.ts";

const PUBLIC_URL = { public_url: "https://example.com/hooks/in" };
const OPTIONS = {
  standard_webhooks: { secret: { env: "WEBHOOK_SECRET" } },
  svix: { secret: { env: "WEBHOOK_SECRET" } },
  twilio: PUBLIC_URL,
  hubspot: PUBLIC_URL,
  square: PUBLIC_URL,
  hmac: { header: "x-proof", timestamp_header: "x-time" },
  basic: { username: "user" },
  none: { secret: undefined },
  discord: { secret: { env: "DISCORD_KEY" } },
  sendgrid: { secret: { env: "SENDGRID_KEY" } },
};
const PUBLIC_KEY_ONLY = ["discord", "sendgrid"];
const spki = (...kind) => generateKeyPairSync(...kind).publicKey.export({ type: "spki", format: "der" });

const gateway = await serve(
  Object.assign(
    flow("via", source("sendgrid", { via: "hookdeck" })),
    ...PROVIDERS.map((name) => flow(name, source(name, OPTIONS[name]))),
  ),
  {
    env: {
      WEBHOOK_SECRET,
      DISCORD_KEY: spki("ed25519").subarray(-32).toString("hex"),
      SENDGRID_KEY: spki("ec", { namedCurve: "prime256v1" }).toString("base64"),
    },
  },
);

for (const name of [...PROVIDERS.filter((name) => !PUBLIC_KEY_ONLY.includes(name)), "via"]) {
  Deno.test(`send signs an event that reaches the stream (${name})`, async () => {
    const [{ status, reply }] = await gateway.json("send", name);
    assert.deepEqual([status, reply.outcome], [200, "dispatched"]);
    assert.equal((await messagesOf(gateway, name)).length, 1);
  });
}

for (const name of PUBLIC_KEY_ONLY) {
  Deno.test(`send says why it cannot sign as ${name}`, async () => {
    const { code, stderr } = await gateway.cli("send", name);
    assert.equal(code, 1);
    assert.match(stderr, /public key|private key/);
    assert.doesNotMatch(stderr, /^\s+at /m);
  });
}
