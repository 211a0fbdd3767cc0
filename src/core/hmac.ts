import { Buffer } from "node:buffer";
import { createHash, hash } from "node:crypto";

export const HMAC_ALGORITHMS = ["sha1", "sha256", "sha384", "sha512"] as const;
export type HmacAlgorithm = typeof HMAC_ALGORITHMS[number];

/** What is signed, in pieces, so that a body need not be copied to join them. */
export type SignedInput = readonly (string | Uint8Array)[];

const BLOCK_BYTES: Record<HmacAlgorithm, number> = { sha1: 64, sha256: 64, sha384: 128, sha512: 128 };

/**
 * HMAC in hex, with the padded keys prepared once, as section 4 of RFC 2104 suggests. Deno's `createHmac` takes
 * three times as long over a small body, since it builds a stream and several buffers for each.
 */
export function hmacWith(
  algorithm: HmacAlgorithm,
  secret: Uint8Array | string,
): (input: SignedInput) => string {
  const blockBytes = BLOCK_BYTES[algorithm];
  const given = Buffer.from(secret);
  const hashed = hash(algorithm, given, "buffer");
  const key = new Uint8Array(blockBytes);
  key.set(given.length > blockBytes ? hashed : given);

  const inner = createHash(algorithm).update(key.map((byte) => byte ^ 0x36));
  const outer = new Uint8Array(blockBytes + hashed.length);
  outer.set(key.map((byte) => byte ^ 0x5c));
  const innerDigest = outer.subarray(blockBytes);

  return function hmac(input: SignedInput): string {
    const state = inner.copy();
    for (const piece of input) state.update(piece);
    // Hex is the one form in which Deno returns a digest without allocating a buffer.
    innerDigest.setFromHex(state.digest("hex"));
    return hash(algorithm, outer, "hex");
  };
}
