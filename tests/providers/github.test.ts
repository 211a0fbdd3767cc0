import assert from "node:assert/strict";
import examples from "@octokit/webhooks-examples" with { type: "json" };
import { sign } from "@octokit/webhooks-methods";
import { assertReply, SECRET } from "../support/mod.ts";
import { flow, FORM, github, messagesOf, serve, source } from "./support.ts";

const gateway = await serve({ ...flow("json", source("github")), ...flow("form", source("github")) });
// A ping is a handshake, which is answered and not delivered, so its bodies go under another name.
const events = examples.flatMap(({ name, examples }) =>
  examples.map((payload, index) => ({
    name: name === "ping" ? "meta" : name,
    payload,
    id: `${name}-${index}`,
  }))
);
const MODES = {
  json: ["application/json", (payload) => JSON.stringify(payload)],
  form: [FORM, (payload) => new URLSearchParams({ payload: JSON.stringify(payload) }).toString()],
};

for (const [mode, [contentType, encode]] of Object.entries(MODES)) {
  Deno.test(`every published GitHub body arrives byte for byte, and once (${mode})`, async () => {
    assert.equal(events.length, 329);
    const published = await gateway.nats.countPublishes(`webhooks.${mode}.>`);
    for (const outcome of ["dispatched", "duplicate"]) {
      await Promise.all(events.map(async ({ name, payload, id }) => {
        const body = encode(payload);
        const headers = {
          "content-type": contentType,
          "x-github-event": name,
          "x-hub-signature-256": await sign(SECRET, body),
        };
        const reply = await gateway.request(`/hooks/${mode}`, github(id, body, headers));
        assertReply(reply, 200, outcome);
      }));
    }

    assert.equal(await published(), events.length);
    const messages = new Map(
      (await messagesOf(gateway, mode)).map((one) => [one.headers["Hookjet-Event-Id"], one]),
    );
    for (const { name, payload, id } of events) {
      const { body, subject, headers } = messages.get(id);
      assert.deepEqual(body, new TextEncoder().encode(encode(payload)), id);
      assert.equal(subject, ["webhooks", mode, name, payload.action].filter(Boolean).join("."));
      assert.deepEqual([headers["content-type"], headers["x-github-event"]], [contentType, name]);
    }
  });
}
