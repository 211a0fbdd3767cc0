import type { Provider } from "../provider.ts";
import { anyOf, base64Hmac, signatureScheme } from "../schemes.ts";

const SIGNATURES = ["x-shopify-hmac-sha256", "shopify-hmac-sha256"].map((header) =>
  signatureScheme({ header, key: base64Hmac })
);

// Shopify's newer Events deliveries use the same headers without the x-.
export const shopify: Provider = {
  scheme: (secret, source) => anyOf(SIGNATURES.map((scheme) => scheme(secret, source))),
  // Not the event id, which several deliveries from one merchant action share.
  key: [["header.x-shopify-webhook-id"], ["header.shopify-webhook-id"]],
  type: [["header.x-shopify-topic"], ["header.shopify-topic"]],
  tenant: [["header.x-shopify-shop-domain"], ["header.shopify-shop-domain"]],
  forward: [
    "x-shopify-topic",
    "x-shopify-shop-domain",
    "x-shopify-api-version",
    "x-shopify-event-id",
    "x-shopify-triggered-at",
  ],
  timeoutMs: 5000,
  sample: ({ id, type = "orders/create" }) => ({
    headers: {
      "x-shopify-webhook-id": id,
      "x-shopify-topic": type,
      "x-shopify-shop-domain": "example.myshopify.com",
    },
    body: { id: 1001, test: true },
  }),
  guide: {
    secretLabel: "client secret",
    dashboard: [
      "Subscribe this flow's URL to topics, in the app's configuration or in the shop's Settings > Notifications > Webhooks.",
      "Choose JSON as the format.",
      "Copy the app's client secret or, for a shop's own webhooks, the signing key on that page.",
    ],
    punishesFailures: true,
  },
};
