import type { FixedReply } from "../../core/outcomes.ts";
import { ed25519Key } from "../../core/signature.ts";
import { jsonReply, type Provider } from "../provider.ts";
import { signatureScheme } from "../schemes.ts";
import { valueAt } from "../selector.ts";

// Discord wants a content type even with no body.
const EVENTS_PONG: FixedReply = { status: 204, headers: { "content-type": "application/json" } };

export const discord: Provider = {
  scheme: signatureScheme({
    header: "x-signature-ed25519",
    key: (publicKey) => ed25519Key(publicKey, "hex"),
    signed: "{timestamp}{body}",
    // Discord documents no window, and removes an endpoint that refuses what it should accept.
    timestamp: { header: "x-signature-timestamp" },
  }),
  takes: ["tolerance"],
  // Interactions have an id. Events have none, but their bytes include when they happened.
  key: [["body.id"], ["body.event.timestamp", "body"]],
  idIsOptional: true,
  specialType: ({ value }) => valueAt(value, ["token"]) ? "interaction" : undefined,
  type: [["body.event.type"]],
  tenant: [["body.guild_id"], ["body.event.data.guild.id"]],
  timeoutMs: 3000,
  successStatus: 204,
  handshake({ value }): FixedReply | undefined {
    const type = valueAt(value, ["type"]);
    if (type === 0) return EVENTS_PONG;
    // Type 1 is a ping among interactions, but a real event among events.
    return type === 1 && valueAt(value, ["event"]) === undefined ? jsonReply({ type: 1 }) : undefined;
  },
  // A fixed time, so that the same id makes the same bytes and so the same event.
  sample: ({ id, type = "APPLICATION_AUTHORIZED" }) => ({
    body: { version: 1, type: 1, event: { type, timestamp: "2025-01-01T00:00:00.000000", data: { id } } },
  }),
  guide: {
    secretLabel: "public key",
    dashboard: [
      "Copy the public key from the application's General Information page, and start hookjet with it.",
      "On the Webhooks page, enter this flow's URL as the endpoint. Discord checks it at once.",
    ],
    punishesFailures: true,
  },
};
