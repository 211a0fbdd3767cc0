import { hmacKey } from "../../core/signature.ts";
import type { SourceOptions } from "../options.ts";
import { plainSample, type Provider, PUBLIC_URL_NEED, type Verifier } from "../provider.ts";
import { signatureScheme } from "../schemes.ts";

const TOLERANCE_MS = 300_000;

function template({ signed, timestamp_header }: SourceOptions): string {
  return signed ?? (timestamp_header ? "{timestamp}.{body}" : "{body}");
}

export const hmac: Provider = {
  generic: true,
  scheme(secret, source): Verifier {
    const { header = "x-signature", prefix, algorithm = "sha256", encoding = "hex" } = source;
    return signatureScheme({
      header,
      prefix,
      key: (secret) => hmacKey(secret, algorithm, encoding),
      signed: template(source),
      timestamp: source.timestamp_header
        ? { header: source.timestamp_header, unit: source.timestamp_unit, toleranceMs: TOLERANCE_MS }
        : undefined,
    })(secret, source);
  },
  needs: { header: "the header that holds the signature" },
  takes: [
    "algorithm",
    "encoding",
    "prefix",
    "signed",
    "timestamp_header",
    "timestamp_unit",
    "tolerance",
    "public_url",
  ],
  problems(source): [keyof SourceOptions, string][] {
    const signsTime = template(source).includes("{timestamp}");
    const signsUrl = template(source).includes("{url}");
    const timed = source.timestamp_header !== undefined;
    const rules: [boolean, keyof SourceOptions, string][] = [
      [signsTime && !timed, "signed", "{timestamp} needs source.timestamp_header"],
      [
        timed && !signsTime,
        "signed",
        "expected {timestamp} in it: anyone can change a time that is not signed",
      ],
      [!timed && !!source.tolerance, "tolerance", "tolerance needs source.timestamp_header"],
      [!timed && !!source.timestamp_unit, "timestamp_unit", "timestamp_unit needs source.timestamp_header"],
      [signsUrl && !source.public_url, "signed", `{url} needs source.public_url: ${PUBLIC_URL_NEED}`],
      [
        !signsUrl && !!source.public_url,
        "public_url",
        "public_url is used only where source.signed has {url}",
      ],
    ];
    return rules.filter(([broken]) => broken).map(([, option, message]) => [option, message]);
  },
  key: [],
  idIsOptional: true,
  sample: plainSample,
  guide: {
    source: { header: "x-signature", algorithm: "sha256", encoding: "hex" },
    secretLabel: "signing secret",
    dashboard: [
      "Give the sender this flow's URL, and make the flow's header, algorithm and encoding match its documentation.",
      "Set replay_guard.key to the sender's event id, so that its retries are recognised.",
    ],
  },
};
