import { decode } from "../body.ts";
import { textAt } from "../json.ts";
import type { Provider, Sample, Unverified, Verifier } from "../provider.ts";
import { hexHmac, signatureScheme, staleness } from "../schemes.ts";

const signature = signatureScheme({ header: "linear-signature", key: hexHmac });
const TOLERANCE_MS = 60_000;

export const linear: Provider = {
  scheme(secret, source): Verifier {
    const { verify, sign } = signature(secret, source);
    return {
      verify(request, nowMs): Unverified | undefined {
        const refusal = verify(request, nowMs);
        if (refusal) return refusal;
        // The time is inside the signed body, so only Linear can have left it out.
        const sentMs = Number(textAt(decode(request.body) ?? "", ["webhookTimestamp"]));
        return Number.isNaN(sentMs) ? undefined : staleness(nowMs - sentMs, source.tolerance ?? TOLERANCE_MS);
      },
      sign,
    };
  },
  takes: ["tolerance"],
  // Not webhookId, which names the subscription.
  key: [["header.linear-delivery"]],
  idIsOptional: true,
  volatile: /"webhookTimestamp":\s*\d+/g,
  type: [["body.type", "body.action?"]],
  tenant: [["body.organizationId"]],
  forward: ["linear-event", "linear-delivery"],
  timeoutMs: 5000,
  successStatus: 200,
  sample({ id, type = "Issue.create", nowMs }): Sample {
    const [entity = type, action] = type.split(/\.(.*)/);
    return {
      headers: { "linear-delivery": id, "linear-event": entity },
      body: { type: entity, action, organizationId: "example", data: {}, webhookTimestamp: nowMs },
    };
  },
  guide: {
    secretLabel: "signing secret",
    dashboard: [
      "Under Settings > API > Webhooks, add a webhook with this flow's URL.",
      "Copy its signing secret.",
    ],
    punishesFailures: true,
  },
};
