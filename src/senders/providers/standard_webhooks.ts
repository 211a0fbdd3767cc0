import { ed25519Key, type SignatureKey, standardWebhooksKey } from "../../core/signature.ts";
import type { SourceOptions } from "../options.ts";
import type { Provider, Unverified, Verifier } from "../provider.ts";
import { signatureScheme } from "../schemes.ts";

function versionedKey(secret: string): SignatureKey {
  return secret.startsWith("whpk_")
    ? ed25519Key(secret.slice("whpk_".length), "base64")
    : standardWebhooksKey(secret);
}

/** The specification's scheme, under headers that start with `family`. */
export function standardVerifier(family: string, secret: string, source: SourceOptions): Verifier {
  return signatureScheme({
    header: `${family}-signature`,
    separator: " ",
    prefix: secret.startsWith("whpk_") ? "v1a," : "v1,",
    key: versionedKey,
    signed: `{header.${family}-id}.{timestamp}.{body}`,
    timestamp: { header: `${family}-timestamp`, toleranceMs: 300_000 },
  })(secret, source);
}

/** Either family of headers is accepted; `family` is the one that test events use. */
function standardProvider(family: "webhook" | "svix"): Provider {
  return {
    scheme(secret, source): Verifier {
      const webhook = standardVerifier("webhook", secret, source);
      const svix = standardVerifier("svix", secret, source);
      const usual = family === "svix" ? svix : webhook;
      return {
        verify(request, nowMs): Unverified | undefined {
          // In the order of `key`, so that the id that counts is always the one that was signed.
          if (request.headers.get("webhook-id")) return webhook.verify(request, nowMs);
          return (request.headers.get("svix-id") ? svix : usual).verify(request, nowMs);
        },
        sign: usual.sign,
      };
    },
    takes: ["tolerance"],
    key: [["header.webhook-id"], ["header.svix-id"]],
    keyIsTrusted: true,
    type: [["body.type"], ["body.event_type"]],
    timeoutMs: 15_000,
    sample: ({ id, type = "test.event", nowMs }) => ({
      headers: { [`${family}-id`]: id },
      body: { type, timestamp: new Date(nowMs).toISOString(), data: {} },
    }),
    guide: {
      secretLabel: "signing secret (whsec_…) or public key (whpk_…)",
      dashboard: ["Add an endpoint with this flow's URL.", "Copy the endpoint's signing secret whole."],
      punishesFailures: true,
    },
  };
}

export const standardWebhooks: Provider = standardProvider("webhook");
export const svix: Provider = standardProvider("svix");
