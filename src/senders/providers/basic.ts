import { Buffer } from "node:buffer";
import { plainSample, type Provider, type Verifier } from "../provider.ts";
import { tokenVerifier } from "../schemes.ts";

export const basic: Provider = {
  generic: true,
  scheme(secret, { username }): Verifier {
    const pair = username === undefined ? secret : `${username}:${secret}`;
    if (!pair.includes(":")) throw new Error("expected user:password, or source.username beside a password");
    return tokenVerifier("authorization", "Basic ", Buffer.from(pair).toString("base64"));
  },
  takes: ["username"],
  key: [],
  idIsOptional: true,
  sample: plainSample,
  guide: {
    source: { username: "hookjet" },
    secretLabel: "password",
    dashboard: [
      "Give the sender this flow's URL, with the user name and a long random password for basic authentication.",
      "Set replay_guard.key to the sender's event id, so that its retries are recognised.",
    ],
  },
};
