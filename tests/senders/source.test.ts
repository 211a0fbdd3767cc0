import assert from "node:assert/strict";
import { toJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import { providerGuide, PROVIDERS, sourceProblems, sourceSchema } from "../../src/senders/mod.ts";
import { selectorSchema } from "../../src/senders/selector.ts";
import { senderFor } from "./support.ts";

const secret = { env: "SECRET" };

function problems(source, { key, ...options } = {}) {
  const parsed = v.parse(sourceSchema, { secret, ...source });
  return sourceProblems(parsed, { ...options, key: key?.map((text) => v.parse(selectorSchema, text)) })
    .map(({ path, message }) => `${path.join(".")}: ${message}`).join("\n");
}

Deno.test("a misspelt provider or key is refused", () => {
  const { issues } = v.safeParse(sourceSchema, { provider: "strpe", secret });
  assert.equal(issues[0].message, 'unknown provider "strpe". Did you mean "stripe"?');
  assert.equal(v.safeParse(sourceSchema, { provider: "stripe", secrte: secret }).success, false);
});

Deno.test("an hmac template must sign the body, with names that exist", () => {
  for (const signed of ["{timestamp}", "{body}{nonce}", "{body}}"]) {
    assert.equal(v.safeParse(sourceSchema, { provider: "hmac", signed }).success, false, signed);
  }
});

Deno.test("an editor is offered every provider, and a description of every option", () => {
  const schema = toJsonSchema(sourceSchema, { errorMode: "ignore", typeMode: "input" });
  const { provider, ...options } = schema.properties;
  assert.deepEqual(provider.enum, PROVIDERS);
  assert.equal(schema.additionalProperties, false);
  assert.equal(options.tolerance.type, "string");
  for (const [name, { description }] of Object.entries(options)) assert.ok(description, name);
});

Deno.test("every provider's guide makes a source with no problem", () => {
  for (const provider of PROVIDERS) {
    const { source, dashboard } = providerGuide(provider);
    assert.equal(problems({ provider, ...source, secret: provider === "none" ? undefined : secret }), "");
    assert.ok(dashboard.length > 0);
  }
});

Deno.test("a source that cannot work is refused at the field that is wrong", () => {
  const hmac = { provider: "hmac", header: "x-check" };
  const cases = [
    [{ provider: "stripe", secret: undefined }, {}, /^source: provider stripe needs source\.secret/],
    [{ provider: "twilio" }, {}, /^source: .* needs source\.public_url/],
    [{ provider: "hmac" }, {}, /^source: .* needs source\.header/],
    [{ provider: "none" }, {}, /^source\.secret: .* does not use/],
    [{ provider: "github", tolerance: "1m" }, {}, /^source\.tolerance: .* does not use/],
    [{ provider: "stripe", header_prefix: "x-a" }, {}, /^source\.header_prefix: /],
    [{ provider: "hookdeck", allow_unverified: true }, {}, /^source\.allow_unverified: /],
    [{ provider: "stripe", via: "hookdeck", tolerance: "1m" }, {}, /^source\.tolerance: .* via hookdeck/],
    [{ provider: "token", via: "hookdeck" }, {}, /^source\.via: /],
    [{ ...hmac, signed: "{timestamp}{body}" }, {}, /^source\.signed: .*timestamp_header/],
    [{ ...hmac, signed: "{body}", timestamp_header: "x-t" }, {}, /^source\.signed: .*not signed/],
    [{ ...hmac, signed: "{url}{body}" }, {}, /^source\.signed: .*public_url/],
    [{ ...hmac, type: "header.x-check" }, {}, /^source\.type: .*credential/],
    [hmac, { key: ["body.id", "header.Authorization"] }, /^replay_guard\.key\.1: .*credential/],
    [{ ...hmac, body: "raw" }, { key: ["body.id"] }, /^replay_guard\.key\.0: .*raw/],
    [{ ...hmac, body: "raw" }, { batch: {} }, /^batch: .*raw/],
    [{ provider: "stripe", body: "raw" }, {}, /^source\.body: .*replay_guard\.key/],
    [hmac, { batch: { path: "a..b" } }, /^batch\.path: /],
  ];
  for (const [source, options, expected] of cases) assert.match(problems(source, options), expected);
  assert.equal(problems({ provider: "twilio", via: "hookdeck" }), "");
  assert.equal(problems({ provider: "github", body: "raw" }, { key: ["header.x-idempotency-token"] }), "");
});

Deno.test("credentials, reserved headers and hop-by-hop headers are never forwarded", () => {
  const banned = [
    "cookie",
    "x-api-key",
    "x-gitlab-token",
    "nats-rollup",
    "ce-id",
    "hookjet-round",
    "te",
    "host",
  ];
  for (const name of banned) {
    assert.match(
      problems({ provider: "stripe" }, { forwardHeaders: ["x-a", name] }),
      /^forward_headers\.1: /,
    );
  }
  const sender = senderFor({ provider: "stripe" }, { forwardHeaders: ["x-author", ...banned] });
  assert.deepEqual(sender.forwardedHeaders, ["content-type", "x-author"]);
});
