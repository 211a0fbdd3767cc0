import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import * as fc from "fast-check";
import { HMAC_ALGORITHMS } from "../../src/core/hmac.ts";
import { ENCODINGS, hmacKey } from "../../src/core/signature.ts";

const RUNS = { seed: 20_270_102, numRuns: 200 };

// Around both block sizes, where a key is padded, used as it is, or hashed first.
const keyBytes = fc.constantFrom(1, 32, 63, 64, 65, 127, 128, 129, 300)
  .chain((length) => fc.uint8Array({ minLength: length, maxLength: length }));
const secret = fc.oneof(keyBytes, fc.string({ unit: "binary", minLength: 1, maxLength: 80, size: "max" }));
const piece = fc.oneof(fc.uint8Array({ maxLength: 300, size: "max" }), fc.string({ unit: "binary" }));
const inputs = fc.array(fc.array(piece, { maxLength: 3 }), { minLength: 2, maxLength: 4 });

for (const algorithm of HMAC_ALGORITHMS) {
  for (const encoding of ENCODINGS) {
    Deno.test(`one ${algorithm} key signs input after input in ${encoding} as node:crypto does`, () => {
      fc.assert(
        fc.property(secret, inputs, (secret, inputs) => {
          const key = hmacKey(secret, algorithm, encoding);
          for (const input of inputs) {
            const reference = createHmac(algorithm, secret);
            for (const piece of input) reference.update(piece);
            const expected = reference.digest(encoding);
            assert.equal(key.sign(input), expected);
            assert.ok(key.matches(input, [expected]));
            assert.ok(!key.matches([...input, "x"], [expected]));
          }
        }),
        RUNS,
      );
    });
  }
}
