import { EXAMPLE_URL, type Provider, PUBLIC_URL_NEED } from "../provider.ts";
import { base64Hmac, signatureScheme } from "../schemes.ts";

export const square: Provider = {
  scheme: signatureScheme({
    header: "x-square-hmacsha256-signature",
    key: base64Hmac,
    signed: "{url}{body}",
    // The URL as it was registered, whatever the request's own is.
    url: (publicUrl) => publicUrl,
  }),
  needs: { public_url: PUBLIC_URL_NEED },
  key: [["body.event_id"]],
  type: [["body.type"]],
  tenant: [["body.merchant_id"]],
  forward: ["square-environment", "square-retry-number"],
  timeoutMs: 10_000,
  sample: ({ id, type = "payment.created" }) => ({
    body: { merchant_id: "example", type, event_id: id, data: {} },
  }),
  guide: {
    source: { public_url: EXAMPLE_URL },
    secretLabel: "signature key",
    dashboard: [
      "In the application's Webhooks page, add a subscription with this flow's URL, and set the same URL as source.public_url.",
      "Copy the subscription's signature key.",
    ],
  },
};
