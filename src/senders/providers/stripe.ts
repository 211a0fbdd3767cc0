import type { Provider } from "../provider.ts";
import { hexHmac, signatureScheme } from "../schemes.ts";

export const stripe: Provider = {
  scheme: signatureScheme({
    header: "stripe-signature",
    separator: ",",
    prefix: "v1=",
    // The whole whsec_ text is the key; unlike a Standard Webhooks secret, it is not decoded.
    key: hexHmac,
    signed: "{timestamp}.{body}",
    timestamp: { prefix: "t=", toleranceMs: 300_000 },
  }),
  takes: ["tolerance"],
  key: [["body.id"]],
  volatile: /"pending_webhooks":\s*\d+/g,
  type: [["body.type"]],
  tenant: [["body.account"], ["body.context"]],
  sample: ({ id, type = "invoice.paid", nowMs }) => ({
    body: {
      id,
      object: "event",
      type,
      created: Math.floor(nowMs / 1000),
      livemode: false,
      data: { object: {} },
    },
  }),
  guide: {
    secretLabel: "signing secret (whsec_…)",
    dashboard: [
      "In Stripe's Webhooks page, add an endpoint with this flow's URL and choose its events.",
      "Reveal the endpoint's signing secret and copy it whole.",
    ],
  },
};
