import { RETRY_RULE } from "../../core/outcomes.ts";
import { plainSample, type Provider } from "../provider.ts";

/** Hookdeck with no provider named behind it. `throughHookdeck` adds its signature, id and attempts. */
export const hookdeck: Provider = {
  generic: true,
  key: [],
  sample: plainSample,
  guide: {
    secretLabel: "signing secret",
    dashboard: [
      "In Hookdeck, create an HTTP destination with this flow's URL, and keep Hookdeck Signature as its authentication.",
      `Give the connection a retry rule that covers the statuses ${RETRY_RULE.join(", ")}.`,
      "Copy the signing secret from the project's settings.",
    ],
  },
};
