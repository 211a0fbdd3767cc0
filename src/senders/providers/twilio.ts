import { hash } from "node:crypto";
import { hmacKey } from "../../core/signature.ts";
import { decode, isForm, parseForm } from "../body.ts";
import type { SourceOptions } from "../options.ts";
import { EXAMPLE_URL, type Provider, PUBLIC_URL_NEED, type Unverified, type Verifier } from "../provider.ts";
import { badSignature, notSigned, URL_MISMATCH, withQuery } from "../schemes.ts";
import type { Incoming, Signed } from "../sender.ts";

const HEADER = "x-twilio-signature";
const MISSING = notSigned(HEADER);
const BODY_HASH = /[?&]bodySHA256=([^&]*)/;
// A form must be parsed and sorted before its signature is known to be good. Twilio's are a few kilobytes.
const MAX_FORM_BYTES = 256 * 1024;
const FORM_TOO_LARGE = badSignature(
  `A form of more than ${MAX_FORM_BYTES} bytes is not checked as Twilio's.`,
);

/** Twilio signs the URL with its port in some products and without it in others. */
function spellings(publicUrl: string): string[] {
  const [, origin = "", port, rest = ""] = /^(\w+:\/\/[^/?]*?)(:\d+)?([/?].*)?$/.exec(publicUrl) ?? [];
  const otherPort = port ? "" : origin.startsWith("https:") ? ":443" : ":80";
  return [publicUrl, origin + otherPort + rest];
}

function sortedFields(body: Uint8Array): string {
  const form = parseForm(decode(body) ?? "");
  let text = "";
  for (const name of Object.keys(form).sort()) {
    const values = form[name]!;
    if (typeof values === "string") text += name + values;
    else for (const value of [...new Set(values)].sort()) text += name + value;
  }
  return text;
}

function twilioVerifier(secret: string, { public_url = "" }: SourceOptions): Verifier {
  const sha1 = hmacKey(secret, "sha1", "base64");
  const sha256 = hmacKey(secret, "sha256", "base64");
  const urls = spellings(public_url);
  return {
    verify({ url, headers, body }: Incoming): Unverified | undefined {
      const signature = headers.get(HEADER);
      if (!signature) return MISSING;
      const bodyHash = BODY_HASH.exec(url)?.[1];
      let fields = "";
      if (bodyHash !== undefined) {
        if (bodyHash !== hash("sha256", body, "hex")) return URL_MISMATCH;
      } else if (body.length > 0) {
        if (body.length > MAX_FORM_BYTES) return FORM_TOO_LARGE;
        fields = isForm(headers) ? sortedFields(body) : "";
        // Otherwise a signature over the URL alone would vouch for any body.
        if (fields === "") return URL_MISMATCH;
      }
      const key = headers.get("x-twilio-webhooks-signature-settings")?.includes("HMAC_SHA256")
        ? sha256
        : sha1;
      return urls.some((base) => key.matches([withQuery(base, url) + fields], [signature]))
        ? undefined
        : URL_MISMATCH;
    },
    sign(request: Signed): void {
      const form = isForm(new Headers(request.headers));
      if (!form) {
        const url = new URL(request.url);
        url.search ||= new URL(public_url).search;
        url.search += `${url.search ? "&" : ""}bodySHA256=${hash("sha256", request.body, "hex")}`;
        request.url = url.href;
      }
      request.headers[HEADER] = sha1.sign([
        withQuery(public_url, request.url),
        form ? sortedFields(request.body) : "",
      ]);
    },
  };
}

export const twilio: Provider = {
  scheme: twilioVerifier,
  needs: { public_url: PUBLIC_URL_NEED },
  // Not MessageSid or CallSid, which every status of one message or call repeats.
  key: [["header.i-twilio-idempotency-token"]],
  idIsOptional: true,
  tenant: [["body.AccountSid"]],
  retries: false,
  timeoutMs: 15_000,
  sample: ({ id }) => ({
    headers: { "i-twilio-idempotency-token": id },
    body: { AccountSid: "ACexample", MessageSid: "SMexample", MessageStatus: "delivered" },
    form: true,
  }),
  guide: {
    source: { public_url: EXAMPLE_URL },
    secretLabel: "auth token",
    dashboard: [
      "Enter this flow's URL as the webhook or status callback, with HTTP POST, and the same URL as source.public_url.",
      "In Twilio only, add #rc=3&rp=all to the URL, so that a failure is retried.",
      "Copy the account's auth token from the console.",
    ],
  },
};
