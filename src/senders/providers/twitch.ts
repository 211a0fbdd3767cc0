import type { FixedReply } from "../../core/outcomes.ts";
import { type Provider, textReply } from "../provider.ts";
import { hexHmac, signatureScheme } from "../schemes.ts";
import { valueAt } from "../selector.ts";

const MESSAGE_TYPE = "twitch-eventsub-message-type";

export const twitch: Provider = {
  scheme: signatureScheme({
    header: "twitch-eventsub-message-signature",
    prefix: "sha256=",
    key: hexHmac,
    signed: "{header.twitch-eventsub-message-id}{timestamp}{body}",
    timestamp: { header: "twitch-eventsub-message-timestamp", unit: "rfc3339", toleranceMs: 600_000 },
  }),
  takes: ["tolerance"],
  key: [["header.twitch-eventsub-message-id"]],
  keyIsTrusted: true,
  // A revocation names the subscription's type too, and must not pass for one of its events.
  specialType: ({ headers }) => headers.get(MESSAGE_TYPE) === "revocation" ? "revocation" : undefined,
  type: [["body.subscription.type"]],
  tenant: [["body.subscription.condition.broadcaster_user_id"]],
  forward: [MESSAGE_TYPE, "twitch-eventsub-subscription-version"],
  // Twitch says only "a few seconds".
  timeoutMs: 3000,
  handshake({ headers, value }): FixedReply | undefined {
    if (headers.get(MESSAGE_TYPE) !== "webhook_callback_verification") return undefined;
    const challenge = valueAt(value, ["challenge"]);
    return typeof challenge === "string" ? textReply(challenge) : undefined;
  },
  sample: ({ id, type = "stream.online" }) => ({
    headers: { "twitch-eventsub-message-id": id, [MESSAGE_TYPE]: "notification" },
    body: { subscription: { type, condition: { broadcaster_user_id: "1001" } }, event: {} },
  }),
  guide: {
    secretLabel: "subscription secret",
    dashboard: [
      "Choose a random secret of 10 to 100 ASCII characters, and start hookjet with it.",
      "Create an EventSub subscription with the webhook transport, this flow's URL as its callback, and that secret.",
    ],
    punishesFailures: true,
  },
};
