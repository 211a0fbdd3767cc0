import * as v from "valibot";

const HEADER_NAME = /^[!#$%&'*+.^_`|~0-9A-Za-z-]+$/;

export const headerNameSchema = v.pipe(
  v.string(),
  v.regex(HEADER_NAME, "expected a header name, such as x-request-id"),
  v.toLowerCase(),
);

// By word and not by provider, because Hookdeck and proxies pass on the credentials of others.
const CREDENTIAL =
  /(?:^|[-_])(?:auth|authorization|cookie|credentials?|hmac\w*|jwt|password|secret|sig|signature|(?<!idempotency[-_])token|(?:api|access|private)[-_]?key)(?:$|[-_])/;
const OURS = /^(?:nats|ce|hookjet)-/;
const OF_ONE_HOP = new Set([
  "connection",
  "content-encoding",
  "content-length",
  "expect",
  "host",
  "keep-alive",
  "proxy-authenticate",
  "proxy-connection",
  "te",
  "trailer",
  "transfer-encoding",
  "upgrade",
]);

/** `ownHeader` is the one that a flow's `source.header` names. */
export function isCredential(name: string, ownHeader?: string): boolean {
  return name === ownHeader || CREDENTIAL.test(name);
}

/** Why a flow may not keep or forward this header, if it may not. */
export function headerProblem(name: string, ownHeader?: string): string | undefined {
  if (isCredential(name, ownHeader)) {
    return `${name} carries a credential, which is never stored or forwarded`;
  }
  if (OURS.test(name)) return `${name} is reserved: a sender may not set Nats-*, ce-* or hookjet-* headers`;
  if (OF_ONE_HOP.has(name)) return `${name} describes one HTTP connection, not the event`;
  return undefined;
}
