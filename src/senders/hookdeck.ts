// What changes when Hookdeck delivers the requests, whether or not a flow names the provider behind it.

import { MAX_ATTEMPT } from "../core/limits.ts";
import type { SourceOptions } from "./options.ts";
import { ACKNOWLEDGED, type Provider, type Sample, type Unverified, type Verifier } from "./provider.ts";
import { anyOf, badSignature, base64Hmac, signatureScheme } from "./schemes.ts";
import type { Attempt, Incoming, Signed } from "./sender.ts";

const WHOLE_NUMBER = /^\d{1,5}$/;
const NOT_VERIFIED = badSignature(
  "Hookdeck did not verify the provider's signature. " +
    "Turn on the source's authentication in Hookdeck, or set source.allow_unverified: true.",
);

/** The start of Hookdeck's header names, with its final hyphen. */
export function hookdeckPrefix({ header_prefix = "x-hookdeck" }: SourceOptions): string {
  return header_prefix.endsWith("-") ? header_prefix : `${header_prefix}-`;
}

/** `provider` as it looks from behind Hookdeck: its events, under Hookdeck's signature and retries. */
export function throughHookdeck(provider: Provider, source: SourceOptions): Provider {
  const prefix = hookdeckPrefix(source);
  const hasOwnId = provider.key.length > 0 && !provider.idIsOptional;
  const { handshake } = provider;
  return {
    ...provider,
    scheme: hookdeckVerifier,
    takes: source.via ? ["header_prefix", "allow_unverified"] : ["header_prefix"],
    needs: undefined,
    problems: undefined,
    // Hookdeck's guides spell the header both ways.
    key: hasOwnId
      ? provider.key
      : [...provider.key, [`header.${prefix}eventid`], [`header.${prefix}event-id`]],
    idIsOptional: undefined,
    // Hookdeck signs no header, so one that the provider signed is no longer proven.
    keyIsTrusted: provider.keyIsTrusted ? undefined : provider.keyIsTrusted,
    forward: [...provider.forward ?? [], `${prefix}eventid`, `${prefix}requestid`, `${prefix}source-name`],
    retries: undefined,
    timeoutMs: undefined,
    successStatus: undefined,
    // Hookdeck has answered the provider already, and its secret must never sign a sender's challenge.
    handshake: handshake && ((view) => handshake(view, () => "unused") && ACKNOWLEDGED),
    greeting: undefined,
    sample(event): Sample {
      const sample = provider.sample(event);
      const headers = { [`${prefix}eventid`]: event.id, [`${prefix}verified`]: "true" };
      return { ...sample, headers: { ...sample.headers, ...headers } };
    },
  };
}

function hookdeckVerifier(secret: string, source: SourceOptions): Verifier {
  const prefix = hookdeckPrefix(source);
  const verifiedHeader = source.via && !source.allow_unverified ? `${prefix}verified` : undefined;
  const signature = anyOf(
    ["signature", "signature-2"].map((name) =>
      signatureScheme({ header: prefix + name, key: base64Hmac })(secret, source)
    ),
  );
  return {
    verify(request: Incoming, nowMs: number): Unverified | undefined {
      const refusal = signature.verify(request, nowMs);
      if (refusal || !verifiedHeader) return refusal;
      const mark = request.headers.get(verifiedHeader);
      return mark === null || mark.toLowerCase() === "true" ? undefined : NOT_VERIFIED;
    },
    sign: signature.sign,
  };
}

export function attemptReader(source: SourceOptions): (headers: Incoming["headers"]) => Attempt {
  const countHeader = `${hookdeckPrefix(source)}attempt-count`;
  const triggerHeader = `${hookdeckPrefix(source)}attempt-trigger`;
  return function readAttempt(headers: Incoming["headers"]): Attempt {
    const count = headers.get(countHeader) ?? "";
    const trigger = headers.get(triggerHeader);
    return {
      number: WHOLE_NUMBER.test(count) && Number(count) <= MAX_ATTEMPT ? Number(count) : undefined,
      manual: trigger === "MANUAL" || trigger === "BULK_RETRY",
    };
  };
}

export function writeAttempt({ headers }: Signed, source: SourceOptions, attempt = 1): void {
  headers[`${hookdeckPrefix(source)}attempt-count`] = String(attempt);
  headers[`${hookdeckPrefix(source)}attempt-trigger`] = attempt > 1 ? "AUTOMATIC" : "INITIAL";
}
