import { Buffer } from "node:buffer";
import { formatDuration } from "../core/duration.ts";
import type { SignedInput } from "../core/hmac.ts";
import { hmacKey, secretMatcher, type SignatureKey } from "../core/signature.ts";
import type { SourceOptions, TIME_UNITS } from "./options.ts";
import type { Scheme, Unverified, Verifier } from "./provider.ts";
import type { Incoming, Signed } from "./sender.ts";

/** `s_or_ms` goes by the number of digits, for a provider that does not say which it sends. */
type TimeUnit = typeof TIME_UNITS[number] | "s_or_ms";

/** A signature in a header, over the body and perhaps more. */
export interface SignatureRules {
  header: string;
  key(secret: string): SignatureKey;
  /** Text with `{body}`, `{timestamp}`, `{method}`, `{url}` and `{header.NAME}`. Default: the body alone. */
  signed?: string;
  /** Comes before each signature. Items of the header that lack it are ignored. */
  prefix?: string;
  /** Where the header is a list. */
  separator?: string;
  /** In a header of its own, or in the list under a prefix. With no tolerance, any time will do. */
  timestamp?: { header?: string; prefix?: string; unit?: TimeUnit; toleranceMs?: number };
  /** What `{url}` stands for. Default: `source.public_url` with the request's query. */
  url?(publicUrl: string, requestUrl: string): string;
}

const DIGITS = /^\d{1,16}$/;

export const MISMATCH: Unverified = badSignature(
  "The signature does not match. Check the flow's secret, and that nothing on the way changes the body.",
);
export const URL_MISMATCH: Unverified = badSignature(
  "The signature does not match. Check the flow's secret, and that source.public_url is the provider's URL.",
);
const WRONG_CREDENTIAL = badSignature("The credential does not match the flow's secret.");
const BAD_TIMESTAMP = badSignature("The signature's timestamp is missing or unreadable.");

export function badSignature(message: string): Unverified {
  return { outcome: "bad_signature", message };
}

export function notSigned(header: string): Unverified {
  const message =
    `The ${header} header is missing. Check the flow's provider, and that the sender has a secret.`;
  return { outcome: "not_signed", message };
}

export function hexHmac(secret: string): SignatureKey {
  return hmacKey(secret, "sha256", "hex");
}

export function base64Hmac(secret: string): SignatureKey {
  return hmacKey(secret, "sha256", "base64");
}

export function signatureScheme(rules: SignatureRules): Scheme {
  const { header, signed = "{body}", prefix = "", separator, timestamp, url = withQuery } = rules;
  // Literal text at even places, names at odd ones.
  const template = signed.split(/\{([^}]+)\}/).map((piece, index) =>
    index % 2 === 1 ? piece.toLowerCase() : piece
  );
  const missing = notSigned(header);
  const mismatch = signed.includes("{url}") ? URL_MISMATCH : MISMATCH;

  return function bind(secret: string, source: SourceOptions): Verifier {
    const key = rules.key(secret);
    const toleranceMs = source.tolerance ?? timestamp?.toleranceMs;

    function input(request: Incoming, time: string): SignedInput {
      const pieces: (string | Uint8Array)[] = [];
      let text = template[0]!;
      for (let index = 1; index < template.length; index += 2) {
        const name = template[index]!;
        if (name === "body") {
          if (text) pieces.push(text);
          pieces.push(request.body);
          text = "";
        } else if (name === "timestamp") text += time;
        else if (name === "method") text += request.method;
        else if (name === "url") text += url(source.public_url ?? "", request.url);
        else text += request.headers.get(name.slice("header.".length)) ?? "";
        text += template[index + 1]!;
      }
      if (text) pieces.push(text);
      return pieces;
    }

    return {
      verify(request: Incoming, nowMs: number): Unverified | undefined {
        const value = request.headers.get(header);
        if (!value) return missing;
        const items = separator ? value.split(separator) : [value];
        const signatures = after(prefix, items);
        if (!timestamp) return key.matches(input(request, ""), signatures) ? undefined : mismatch;

        const time = timestamp.header
          ? request.headers.get(timestamp.header)
          : after(timestamp.prefix!, items)[0];
        const ageMs = time ? age(time, timestamp.unit ?? "s", nowMs) : NaN;
        if (Number.isNaN(ageMs)) return BAD_TIMESTAMP;
        // The signature first, so that only its holder learns of our clock and window.
        return key.matches(input(request, time!), signatures) ? staleness(ageMs, toleranceMs) : mismatch;
      },
      sign(request: Signed, nowMs: number): void {
        const time = formatTime(nowMs, timestamp?.unit);
        if (timestamp?.header) request.headers[timestamp.header] = time;
        const incoming = { ...request, method: "POST", headers: new Headers(request.headers) };
        const before = timestamp?.prefix ? timestamp.prefix + time + separator : "";
        request.headers[header] = before + prefix + key.sign(input(incoming, time));
      },
    };
  };
}

/** A secret that is sent as it is. The prefix may be in any letter case, as that of `Authorization` may. */
export function tokenVerifier(header: string, prefix: string, token: string): Verifier {
  const matches = secretMatcher(token);
  const missing = notSigned(header);
  const lowerPrefix = prefix.toLowerCase();
  return {
    verify({ headers }: Incoming): Unverified | undefined {
      const value = headers.get(header);
      if (!value) return missing;
      // A header's characters are its bytes.
      const right = matches(Buffer.from(value.slice(prefix.length), "latin1"));
      return right && value.slice(0, prefix.length).toLowerCase() === lowerPrefix
        ? undefined
        : WRONG_CREDENTIAL;
    },
    sign({ headers }: Signed): void {
      headers[header] = prefix + Buffer.from(token).toString("latin1");
    },
  };
}

/** Accepts what any of `verifiers` accepts, and signs with the first. */
export function anyOf(verifiers: readonly Verifier[]): Verifier {
  if (verifiers.length === 1) return verifiers[0]!;
  return {
    verify(request: Incoming, nowMs: number): Unverified | undefined {
      let best: Unverified | undefined;
      for (const verifier of verifiers) {
        const refusal = verifier.verify(request, nowMs);
        if (!refusal) return undefined;
        if (!best || helpfulness(refusal) > helpfulness(best)) best = refusal;
      }
      return best ?? MISMATCH;
    },
    sign: (request: Signed, nowMs: number): void => verifiers[0]!.sign(request, nowMs),
  };
}

// During a rotation one secret always mismatches, which must not hide what the other one found.
function helpfulness(refusal: Unverified): number {
  if (refusal.outcome === "not_signed") return 0;
  return refusal === MISMATCH || refusal === URL_MISMATCH || refusal === WRONG_CREDENTIAL ? 1 : 2;
}

export function staleness(ageMs: number, toleranceMs: number | undefined): Unverified | undefined {
  if (toleranceMs === undefined || Math.abs(ageMs) <= toleranceMs) return undefined;
  return badSignature(
    `The signature is right, but its timestamp is more than ${formatDuration(toleranceMs)} in the ` +
      `${ageMs > 0 ? "past" : "future"}. Check both clocks, or raise source.tolerance.`,
  );
}

/** The public URL, with the request's query in place of its own if the request has one. */
export function withQuery(publicUrl: string, requestUrl: string): string {
  const start = requestUrl.indexOf("?");
  return start === -1 ? publicUrl : publicUrl.split("?", 1)[0] + requestUrl.slice(start);
}

function after(prefix: string, items: readonly string[]): string[] {
  const values: string[] = [];
  for (const item of items) {
    const trimmed = item.trim();
    if (trimmed.startsWith(prefix)) values.push(trimmed.slice(prefix.length));
  }
  return values;
}

/** NaN if `time` is unreadable. */
function age(time: string, unit: TimeUnit, nowMs: number): number {
  if (unit === "rfc3339") return nowMs - Date.parse(time);
  if (!DIGITS.test(time)) return NaN;
  if (unit === "ms" || (unit === "s_or_ms" && time.length > 11)) return nowMs - Number(time);
  return (Math.floor(nowMs / 1000) - Number(time)) * 1000;
}

function formatTime(nowMs: number, unit?: TimeUnit): string {
  if (unit === "rfc3339") return new Date(nowMs).toISOString();
  return String(unit === "ms" ? nowMs : Math.floor(nowMs / 1000));
}
