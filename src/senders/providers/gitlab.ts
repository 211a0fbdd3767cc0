import type { Provider, Verifier } from "../provider.ts";
import { anyOf, tokenVerifier } from "../schemes.ts";
import { standardVerifier } from "./standard_webhooks.ts";

export const gitlab: Provider = {
  scheme(secret, source): Verifier {
    const token = tokenVerifier("x-gitlab-token", "", secret);
    // A signing token, from GitLab 19 on, looks like this. An older secret token may happen to as well.
    return secret.startsWith("whsec_") ? anyOf([standardVerifier("webhook", secret, source), token]) : token;
  },
  takes: ["tolerance"],
  // Not x-gitlab-event-uuid, which hooks that trigger one another share.
  key: [["header.webhook-id"], ["header.idempotency-key"]],
  idIsOptional: true,
  type: [["body.object_kind"], ["body.event_name"], ["header.x-gitlab-event"]],
  tenant: [["body.project.path_with_namespace"]],
  forward: ["x-gitlab-event", "x-gitlab-instance", "x-gitlab-event-uuid"],
  retries: false,
  timeoutMs: 10_000,
  sample: ({ id, type = "push" }) => ({
    headers: { "webhook-id": id, "idempotency-key": id, "x-gitlab-event": "Push Hook" },
    body: { object_kind: type, project: { path_with_namespace: "example/test" } },
  }),
  guide: {
    secretLabel: "secret token or signing token",
    dashboard: [
      "In the project or group, open Settings > Webhooks and add this flow's URL.",
      "Generate a signing token where GitLab offers one, or else enter a long random secret token. Give the flow the same one.",
    ],
    punishesFailures: true,
  },
};
