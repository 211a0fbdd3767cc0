import { plainSample, type Provider } from "../provider.ts";
import { tokenVerifier } from "../schemes.ts";

export const token: Provider = {
  generic: true,
  scheme: (secret, { header = "authorization", prefix }) =>
    tokenVerifier(header, prefix ?? (header === "authorization" ? "Bearer " : ""), secret),
  takes: ["header", "prefix"],
  key: [],
  idIsOptional: true,
  sample: plainSample,
  guide: {
    secretLabel: "token",
    dashboard: [
      "Give the sender this flow's URL, and have it send the header Authorization: Bearer with a long random token.",
      "Set replay_guard.key to the sender's event id, so that its retries are recognised.",
    ],
  },
};
