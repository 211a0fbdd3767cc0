import assert from "node:assert/strict";
import { hash } from "node:crypto";
import * as fc from "fast-check";
import { PROVIDERS } from "../../src/senders/mod.ts";
import { CASES } from "./presets.ts";
import { NOW, outcome, request, senderFor, withByteChanged } from "./support.ts";

const eventOf = (contents) => contents.event ?? contents.children[0];

Deno.test("every provider that verifies has a case here", () => {
  assert.deepEqual(PROVIDERS.filter((name) => !(name in CASES)), ["none"]);
});

for (const [name, preset] of Object.entries(CASES)) {
  const source = { provider: name.split(" ")[0], ...preset.source };
  const [current, old, stranger] = ["current", "old", "stranger"]
    .map(preset.keys ?? ((secret) => ({ secret, signer: secret })));
  const sender = senderFor(source, { secrets: [current.secret] });
  const rotating = senderFor(source, { secrets: [current.secret, old.secret] });

  const signed = ({ signer }, ms = NOW, replaced = {}) => {
    const value = typeof preset.body === "function" ? preset.body(ms) : preset.body;
    const body = typeof value === "string" ? value : JSON.stringify(value);
    return request(body, { ...preset.headers, ...preset.sign(signer, body, ms), ...replaced }, preset.url);
  };
  const signingHeaders = Object.keys(preset.sign(current.signer, "", NOW));
  const signatureHeader = signingHeaders.at(-1);

  Deno.test(`${name}: only a request signed with the flow's secret is accepted`, () => {
    assert.equal(outcome(sender, signed(current)), "verified");
    assert.equal(outcome(sender, signed(stranger)), "bad_signature");
    assert.equal(outcome(sender, request("{}", preset.headers)), "not_signed");
    if (preset.coversBody === false) return;
    assert.equal(outcome(sender, withByteChanged(signed(current), 3)), "bad_signature");
  });

  Deno.test(`${name}: both secrets work during a rotation, and a missing one is never a bypass`, () => {
    assert.deepEqual(
      [current, old, stranger].map((keys) => outcome(rotating, signed(keys))),
      ["verified", "verified", "bad_signature"],
    );
    const halfSet = senderFor(source, { secrets: [undefined, old.secret] });
    assert.equal(outcome(halfSet, signed(old)), "verified");
    assert.deepEqual(halfSet.secretProblems, ["the variable SECRET_0 is not set"]);
    assert.equal(outcome(senderFor(source, { secrets: [undefined] }), signed(current)), "no_secret");
  });

  Deno.test(`${name}: no text in a signing header is accepted or throws`, async () => {
    const piece = fc.constantFrom(
      "t=",
      "ts=",
      "v1=",
      "h1=",
      "v1,",
      "v1a,",
      "v0=",
      "sha256=",
      ",",
      ";",
      " ",
      "é",
      "1",
    );
    const text = fc.array(fc.oneof(piece, fc.string(), fc.base64String({ minLength: 88, maxLength: 88 })))
      .map((pieces) => pieces.join(""));
    await fc.assert(
      fc.property(fc.constantFrom(...signingHeaders), text, (header, value) => {
        assert.match(
          outcome(sender, signed(current, NOW, { [header]: value })),
          /^(bad_signature|not_signed)$/,
        );
      }),
      { seed: 1, numRuns: 60 },
    );
  });

  Deno.test(`${name}: the signature header is a credential, and no credential is kept`, () => {
    assert.ok(sender.isCredential(signatureHeader));
    assert.deepEqual([...sender.forwardedHeaders, ...sender.identityHeaders].filter(sender.isCredential), []);
  });

  if (preset.windowMs) {
    Deno.test(`${name}: a timestamp passes at the edge of the window and fails beyond it, both ways`, () => {
      for (const [sign, word] of [[-1, /past/], [1, /future/]]) {
        assert.equal(outcome(sender, signed(current, NOW + sign * preset.windowMs)), "verified");
        const late = NOW + sign * (preset.windowMs + 1000);
        for (const keys of [current, old]) {
          const refusal = rotating.verify(signed(keys, late), NOW);
          assert.equal(refusal.outcome, "bad_signature");
          assert.match(refusal.message, word);
        }
        assert.doesNotMatch(sender.verify(signed(stranger, late), NOW).message, word);
        const patient = senderFor({ ...source, tolerance: "9d" }, { secrets: [current.secret] });
        assert.equal(outcome(patient, signed(current, late)), "verified");
      }
    });
  }

  if (preset.identity) {
    Deno.test(`${name}: the id, type and tenant are found, and again from the stored headers alone`, () => {
      const incoming = signed(current);
      const { identity } = eventOf(sender.read(incoming));
      const senderId = preset.identity[0].replace("the body's hash", hash("sha256", incoming.body, "hex"));
      assert.deepEqual(
        [identity.senderId, identity.type, identity.tenant],
        preset.identity.with(0, senderId),
      );

      const headers = new Headers(
        [...incoming.headers].filter(([name]) => sender.identityHeaders.includes(name)),
      );
      assert.deepEqual(eventOf(sender.read({ ...incoming, headers })).identity, identity);
    });
  }

  Deno.test(`${name}: a test event verifies and keeps its identity, unless the key is public`, () => {
    const send = (id) => sender.sign({ url: "http://127.0.0.1/in", id });
    if (typeof current.signer !== "string") return assert.throws(() => send("a"), /public key/);
    const [first, again, other] = ["a", "a", "b"].map(send).map(({ body, headers, url }) => {
      const incoming = request(body, headers, url);
      assert.equal(outcome(sender, incoming, Date.now()), "verified");
      return eventOf(sender.read(incoming)).identity.key;
    });
    assert.notEqual(first, other);
    assert.equal(first === again, preset.identity !== undefined);
  });
}
