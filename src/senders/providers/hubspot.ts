import { EXAMPLE_URL, type Provider, PUBLIC_URL_NEED } from "../provider.ts";
import { base64Hmac, signatureScheme, withQuery } from "../schemes.ts";

// The escapes of : / ? @ ! $ ' ( ) * , ; which are the only ones that HubSpot decodes before it signs.
const DECODED = /%(?:3[ABF]|2[14789ACF]|40)/gi;

export const hubspot: Provider = {
  scheme: signatureScheme({
    header: "x-hubspot-signature-v3",
    key: base64Hmac,
    signed: "{method}{url}{body}{timestamp}",
    timestamp: { header: "x-hubspot-request-timestamp", unit: "ms", toleranceMs: 300_000 },
    url: (publicUrl, requestUrl) =>
      withQuery(publicUrl, requestUrl).replace(DECODED, (escape) => decodeURIComponent(escape)),
  }),
  takes: ["tolerance"],
  needs: { public_url: PUBLIC_URL_NEED },
  // HubSpot does not promise that eventId is unique, so it is narrowed, and a repeat's content is compared.
  key: [["body.portalId?", "body.subscriptionId?", "body.objectId?", "body.occurredAt?", "body.eventId"]],
  keyIsTrusted: false,
  // A workflow's webhook is one object, with no event id.
  idIsOptional: true,
  volatile: /"attemptNumber":\s*\d+/g,
  type: [["body.subscriptionType"]],
  tenant: [["body.portalId"]],
  splits: true,
  timeoutMs: 5000,
  sample: ({ id, type = "contact.creation" }) => ({
    body: {
      eventId: id,
      subscriptionId: 1,
      portalId: 1001,
      objectId: 1,
      subscriptionType: type,
      attemptNumber: 0,
    },
  }),
  guide: {
    source: { public_url: EXAMPLE_URL },
    secretLabel: "client secret",
    dashboard: [
      "In the app's Webhooks settings, enter this flow's URL as the target URL, and the same URL as source.public_url.",
      "Copy the app's client secret.",
    ],
  },
};
