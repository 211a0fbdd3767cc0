import { type Greeting, type Provider, type Sample, textReply } from "../provider.ts";
import { hexHmac, signatureScheme } from "../schemes.ts";

export const meta: Provider = {
  scheme: signatureScheme({ header: "x-hub-signature-256", prefix: "sha256=", key: hexHmac }),
  takes: ["verify_token"],
  // A request has no id and may hold many updates. Equal bytes are one event only if they name a message.
  key: [
    ["body.entry.0.changes.0.value.messages.0.id", "body"],
    ["body.entry.0.changes.0.value.statuses.0.id", "body"],
    ["body.entry.0.messaging.0.message.mid", "body"],
  ],
  idIsOptional: true,
  type: [["body.object", "body.entry.0.changes.0.field?"]],
  tenant: [["body.entry.0.id"]],
  successStatus: 200,
  greeting(query): Greeting | undefined {
    if (query.get("hub.mode") !== "subscribe") return undefined;
    return { token: query.get("hub.verify_token") ?? "", reply: textReply(query.get("hub.challenge") ?? "") };
  },
  sample({ id, type = "whatsapp_business_account.messages" }): Sample {
    const [object, field] = type.split(/\.(.*)/);
    return { body: { object, entry: [{ id: "1001", changes: [{ field, value: { messages: [{ id }] } }] }] } };
  },
  guide: {
    source: { verify_token: { env: "META_VERIFY_TOKEN" } },
    secretLabel: "app secret",
    dashboard: [
      "Copy the app secret from App settings > Basic, choose a random verify token, and start hookjet with both.",
      "Under Webhooks, enter this flow's URL as the callback URL, with the same verify token. Meta checks it at once.",
    ],
  },
};
