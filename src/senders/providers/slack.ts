import type { FixedReply } from "../../core/outcomes.ts";
import { ACKNOWLEDGED, type Provider, textReply } from "../provider.ts";
import { hexHmac, signatureScheme } from "../schemes.ts";
import { valueAt } from "../selector.ts";

export const slack: Provider = {
  scheme: signatureScheme({
    header: "x-slack-signature",
    prefix: "v0=",
    key: hexHmac,
    signed: "v0:{timestamp}:{body}",
    timestamp: { header: "x-slack-request-timestamp", toleranceMs: 300_000 },
  }),
  takes: ["tolerance"],
  // Commands and interactions have no event id, but Slack mints a trigger for each thing that a user does.
  key: [["body.event_id"], ["body.trigger_id"]],
  idIsOptional: true,
  specialType: ({ value }) => valueAt(value, ["command"]) ? "slash_command" : undefined,
  type: [["body.event.type"], ["body.type"]],
  tenant: [["body.team_id"], ["body.team.id"]],
  forward: ["x-slack-retry-num", "x-slack-retry-reason"],
  jsonField: "payload",
  timeoutMs: 3000,
  successStatus: 200,
  handshake({ value }): FixedReply | undefined {
    if (valueAt(value, ["ssl_check"]) === "1") return ACKNOWLEDGED;
    if (valueAt(value, ["type"]) !== "url_verification") return undefined;
    const challenge = valueAt(value, ["challenge"]);
    return typeof challenge === "string" ? textReply(challenge) : undefined;
  },
  sample: ({ id, type = "app_mention" }) => ({
    body: { type: "event_callback", event_id: id, team_id: "T0EXAMPLE", event: { type } },
  }),
  guide: {
    secretLabel: "signing secret",
    dashboard: [
      "Copy the signing secret from the app's Basic Information page, and start hookjet with it.",
      "Under Event Subscriptions, enter this flow's URL as the request URL. Slack checks it at once.",
    ],
    punishesFailures: true,
  },
};
