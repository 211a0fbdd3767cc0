import { ACKNOWLEDGED, type Provider, type Sample } from "../provider.ts";
import { hexHmac, signatureScheme } from "../schemes.ts";

export const github: Provider = {
  scheme: signatureScheme({ header: "x-hub-signature-256", prefix: "sha256=", key: hexHmac }),
  key: [["header.x-github-delivery"]],
  type: [["header.x-github-event", "body.action?"]],
  tenant: [["body.installation.id"], ["body.organization.login"], ["body.repository.owner.login"]],
  forward: ["x-github-event", "x-github-delivery", "x-github-hook-id"],
  jsonField: "payload",
  retries: false,
  timeoutMs: 10_000,
  handshake: ({ headers }) => headers.get("x-github-event") === "ping" ? ACKNOWLEDGED : undefined,
  sample({ id, type = "push" }): Sample {
    const [event = type, action] = type.split(/\.(.*)/);
    return {
      headers: { "x-github-delivery": id, "x-github-event": event },
      body: { action, repository: { full_name: "example/test", owner: { login: "example" } } },
    };
  },
  guide: {
    secretLabel: "webhook secret",
    dashboard: [
      "In the repository or organisation, open Settings > Webhooks > Add webhook.",
      "Enter this flow's URL as the payload URL, and choose application/json.",
      "Enter a long random secret, and give the flow the same one.",
    ],
  },
};
