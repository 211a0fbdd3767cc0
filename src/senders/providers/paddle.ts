import type { Provider } from "../provider.ts";
import { hexHmac, signatureScheme } from "../schemes.ts";

export const paddle: Provider = {
  scheme: signatureScheme({
    header: "paddle-signature",
    separator: ";",
    prefix: "h1=",
    key: hexHmac,
    signed: "{timestamp}:{body}",
    timestamp: { prefix: "ts=", toleranceMs: 5000 },
  }),
  takes: ["tolerance"],
  // Not notification_id, which is new when an event is replayed.
  key: [["body.event_id"]],
  volatile: /"notification_id":\s*"\w*"/g,
  type: [["body.event_type"]],
  timeoutMs: 5000,
  successStatus: 200,
  sample: ({ id, type = "transaction.completed", nowMs }) => ({
    body: { event_id: id, event_type: type, occurred_at: new Date(nowMs).toISOString(), data: {} },
  }),
  guide: {
    secretLabel: "endpoint secret key",
    dashboard: [
      "Under Developer tools > Notifications, add a destination with this flow's URL.",
      "Copy the destination's secret key.",
    ],
  },
};
