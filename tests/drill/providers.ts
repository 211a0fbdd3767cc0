// How each simulated sender signs and retries. None of it comes from src/, so a mistake there cannot hide itself.
import { createHmac } from "node:crypto";
import { hookdeck } from "../support/hookdeck.ts";

interface Provider {
  retries: boolean;
  headers(request: { id: string; attempt: number; body: string; secret: string }): Record<string, string>;
}

function hexSignature(secret: string, text: string): string {
  return createHmac("sha256", secret).update(text).digest("hex");
}

export const PROVIDERS = {
  hookdeck: { retries: true, headers: (request) => hookdeck(request).headers },
  stripe: {
    retries: true,
    headers({ body, secret }) {
      const seconds = Math.floor(Date.now() / 1000);
      return {
        "content-type": "application/json; charset=utf-8",
        "stripe-signature": `t=${seconds},v1=${hexSignature(secret, `${seconds}.${body}`)}`,
      };
    },
  },
  github: {
    retries: false,
    headers: ({ id, body, secret }) => ({
      "content-type": "application/json",
      "x-github-delivery": id,
      "x-github-event": "push",
      "x-hub-signature-256": `sha256=${hexSignature(secret, body)}`,
    }),
  },
} satisfies Record<string, Provider>;
