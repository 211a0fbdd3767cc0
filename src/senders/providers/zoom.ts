import type { FixedReply } from "../../core/outcomes.ts";
import { jsonReply, type Provider } from "../provider.ts";
import { hexHmac, signatureScheme } from "../schemes.ts";
import { valueAt } from "../selector.ts";

export const zoom: Provider = {
  scheme: signatureScheme({
    header: "x-zm-signature",
    prefix: "v0=",
    key: hexHmac,
    signed: "v0:{timestamp}:{body}",
    // Zoom states no window. This one outlasts its retries, in case they keep the first signature.
    timestamp: { header: "x-zm-request-timestamp", unit: "s_or_ms", toleranceMs: 2 * 3_600_000 },
  }),
  takes: ["tolerance"],
  // No id is known to survive a retry, but the bytes include the event's time in milliseconds.
  key: [["body.event_ts", "body"]],
  idIsOptional: true,
  type: [["body.event"]],
  tenant: [["body.payload.account_id"]],
  forward: ["x-zm-request-id"],
  timeoutMs: 3000,
  successStatus: 200,
  handshake({ value }, secret): FixedReply | undefined {
    if (valueAt(value, ["event"]) !== "endpoint.url_validation") return undefined;
    const plainToken = valueAt(value, ["payload", "plainToken"]);
    if (typeof plainToken !== "string") return undefined;
    return jsonReply({ plainToken, encryptedToken: hexHmac(secret()).sign([plainToken]) });
  },
  // A fixed time, so that the same id makes the same bytes and so the same event.
  sample: ({ id, type = "meeting.started" }) => ({
    body: {
      event: type,
      event_ts: 1_700_000_000_000,
      payload: { account_id: "example", object: { uuid: id } },
    },
  }),
  guide: {
    secretLabel: "secret token",
    dashboard: [
      "Copy the secret token from the app's features, and start hookjet with it.",
      "Add an event subscription with this flow's URL, and validate it.",
    ],
    punishesFailures: true,
  },
};
