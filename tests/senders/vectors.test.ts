import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { outcome, request, senderFor, withByteChanged } from "./support.ts";

const FILE = new URL("../../../shared/signature-vectors.json", import.meta.url);
const present = existsSync(FILE);

if (!present) {
  console.error("Skipping the providers' published signatures: ../shared/signature-vectors.json is absent.");
  Deno.test.ignore("the providers' published signatures verify", () => assert.fail("no vectors"));
}

for (const vector of present ? JSON.parse(readFileSync(FILE, "utf8")).vectors : []) {
  Deno.test(`the published signature ${vector.id} verifies, and fails with any one byte changed`, () => {
    const url = vector.url && new URL(vector.url);
    const sender = senderFor(
      { provider: vector.provider.replace("-", "_"), public_url: url && url.origin + url.pathname },
      { secrets: [vector.secret ?? vector.publicKey] },
    );
    const incoming = request(vector.body, vector.headers, `http://127.0.0.1/in${url?.search ?? ""}`);
    const nowMs = (vector.timestamp ?? 0) * 1000;

    assert.equal(outcome(sender, incoming, nowMs), "verified");
    for (const index of incoming.body.keys()) {
      assert.equal(
        outcome(sender, withByteChanged(incoming, index), nowMs),
        "bad_signature",
        `byte ${index}`,
      );
    }
  });
}
