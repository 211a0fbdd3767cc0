import { ecdsaKey } from "../../core/signature.ts";
import type { Provider } from "../provider.ts";
import { signatureScheme } from "../schemes.ts";

export const sendgrid: Provider = {
  scheme: signatureScheme({
    header: "x-twilio-email-event-webhook-signature",
    key: ecdsaKey,
    signed: "{timestamp}{body}",
    // Retries go on for a day, reportedly under the first signature.
    timestamp: { header: "x-twilio-email-event-webhook-timestamp", toleranceMs: 48 * 3_600_000 },
  }),
  takes: ["tolerance"],
  // The second is for a flow that keeps the array whole.
  key: [["body.sg_event_id"], ["body.0.sg_event_id", "body"]],
  idIsOptional: true,
  type: [["body.event"]],
  splits: true,
  sample: ({ id, type = "delivered" }) => ({
    body: { sg_event_id: id, event: type, email: "test@example.com" },
  }),
  guide: {
    secretLabel: "verification key",
    dashboard: [
      "Under Settings > Mail Settings > Event Webhooks, add this flow's URL.",
      "Turn on signature verification, save, and copy the verification key.",
    ],
  },
};
