import { plainSample, type Provider } from "../provider.ts";

export const none: Provider = {
  generic: true,
  key: [],
  idIsOptional: true,
  sample: plainSample,
  guide: {
    secretLabel: "no secret",
    dashboard: [
      "Give the sender this flow's URL. Anyone who can reach it can publish, so keep it on a private network.",
      "Set replay_guard.key to the sender's event id, so that its retries are recognised.",
    ],
  },
};
