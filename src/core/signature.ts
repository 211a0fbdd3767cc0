import { Buffer } from "node:buffer";
import { createPublicKey, hash, type KeyObject, timingSafeEqual, verify } from "node:crypto";
import { type HmacAlgorithm, hmacWith, type SignedInput } from "./hmac.ts";

export const ENCODINGS = ["hex", "base64", "base64url"] as const;
export type Encoding = typeof ENCODINGS[number];

/** A secret or public key, decoded once. */
export interface SignatureKey {
  /** Whether any of `signatures` is right for `input`. */
  matches(input: SignedInput, signatures: readonly string[]): boolean;
  /** Throws for a public key. */
  sign(input: SignedInput): string;
}

// Each one costs a pass over the body, and a stranger chooses how many there are.
const MAX_PUBLIC_KEY_SIGNATURES = 4;
const BASE64 = /^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}(?:==)?|[A-Za-z0-9+/]{3}=?)?$/;

export function hmacKey(
  secret: Uint8Array | string,
  algorithm: HmacAlgorithm,
  encoding: Encoding,
): SignatureKey {
  const hmac = hmacWith(algorithm, secret);
  // Any digest gives a buffer of the right length, which every signature then reuses.
  const digest = Uint8Array.fromHex(hmac([]));
  const base64 = encoding === "base64url" ? { alphabet: encoding, omitPadding: true } : undefined;

  function sign(input: SignedInput): string {
    if (encoding === "hex") return hmac(input);
    digest.setFromHex(hmac(input));
    return digest.toBase64(base64);
  }

  return {
    matches(input: SignedInput, signatures: readonly string[]): boolean {
      const expected = Buffer.from(sign(input));
      return signatures.some((signature) => {
        const given = Buffer.from(encoding === "hex" ? signature.toLowerCase() : signature);
        return given.length === expected.length && timingSafeEqual(given, expected);
      });
    },
    sign,
  };
}

/** Compares with a secret that is sent as it is. Digests are compared, so that its length stays hidden too. */
export function secretMatcher(secret: string | Uint8Array): (given: string | Uint8Array) => boolean {
  const expected = hash("sha256", secret, "buffer");
  return (given) => timingSafeEqual(hash("sha256", given, "buffer"), expected);
}

/** `encoding` is that of the 32-byte public key and of the signatures. */
export function ed25519Key(publicKey: string, encoding: "hex" | "base64"): SignatureKey {
  const bytes = decodeExactly(publicKey, encoding);
  if (bytes?.length !== 32) throw new Error(`expected an Ed25519 public key: 32 bytes in ${encoding}`);
  const jwk = { kty: "OKP", crv: "Ed25519", x: bytes.toString("base64url") };
  return verifyingKey(createPublicKey({ key: jwk, format: "jwk" }), null, encoding);
}

/** ECDSA with SHA-256 and base64 DER signatures. The key is SPKI, as base64 or PEM. */
export function ecdsaKey(publicKey: string): SignatureKey {
  const der = Buffer.from(publicKey.replace(/-----[A-Z ]+-----/g, ""), "base64");
  try {
    return verifyingKey(createPublicKey({ key: der, format: "der", type: "spki" }), "sha256", "base64");
  } catch (cause) {
    throw new Error("expected an ECDSA public key, as base64 or PEM", { cause });
  }
}

function verifyingKey(key: KeyObject, digest: "sha256" | null, encoding: Encoding): SignatureKey {
  return {
    matches(input: SignedInput, signatures: readonly string[]): boolean {
      // Ed25519 has no streaming form, so here the pieces must be joined.
      const data = Buffer.concat(
        input.map((piece) => typeof piece === "string" ? Buffer.from(piece) : piece),
      );
      return signatures.slice(0, MAX_PUBLIC_KEY_SIGNATURES).some((signature) => {
        const bytes = decodeExactly(signature, encoding);
        try {
          return bytes !== undefined && verify(digest, data, key, bytes);
        } catch {
          // A runtime may throw for a signature of the wrong shape, which is a mismatch like any other.
          return false;
        }
      });
    },
    sign(): never {
      throw new Error("cannot sign: the flow holds a public key, and only the provider has the private one");
    },
  };
}

// Buffer.from skips what it cannot decode, so many texts would stand for one signature.
function decodeExactly(text: string, encoding: Encoding): Buffer | undefined {
  const bytes = Buffer.from(text, encoding);
  return bytes.toString(encoding) === (encoding === "hex" ? text.toLowerCase() : text) ? bytes : undefined;
}

/** The HMAC key in a Standard Webhooks secret. */
export function standardWebhooksKey(secret: string): SignatureKey {
  const text = secret.replace(/^whsec_/, "");
  if (text === "" || !BASE64.test(text)) {
    throw new Error("expected a Standard Webhooks secret: base64, with or without whsec_ before it");
  }
  return hmacKey(Buffer.from(text, "base64"), "sha256", "base64");
}

/** The value of a `webhook-signature` header. */
export function signStandardWebhooks(
  key: SignatureKey,
  id: string,
  timestampSeconds: number,
  body: Uint8Array,
): string {
  return `v1,${key.sign([`${id}.${timestampSeconds}.`, body])}`;
}
