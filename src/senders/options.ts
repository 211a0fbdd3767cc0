import * as v from "valibot";
import { positiveDurationSchema } from "../core/duration.ts";
import { secretsSchema } from "../core/secret.ts";
import { HMAC_ALGORITHMS } from "../core/hmac.ts";
import { ENCODINGS } from "../core/signature.ts";
import { headerNameSchema } from "./headers.ts";
import { type Selector, selectorSchema } from "./selector.ts";

export const TIME_UNITS = ["s", "ms", "rfc3339"] as const;

const SIGNED_TEMPLATE = /^(?:[^{}]|\{(?:body|timestamp|method|url|header\.[\w-]+)\})*$/;
const PUBLIC_URL = /^https?:\/\/[^\s/?#]+[^\s#]*$/;
const URL_HINT = "expected the URL that the provider calls, such as https://example.com/hooks/orders";

function option<Schema extends v.GenericSchema>(
  schema: Schema,
  description: string,
): v.OptionalSchema<Schema, undefined> {
  // Outside the optional, since a JSON Schema of the input leaves out whatever follows a transform.
  return v.pipe(v.optional(schema), v.description(description));
}

function oneOf<const Choices extends readonly string[]>(
  choices: Choices,
): v.PicklistSchema<Choices, string> {
  return v.picklist(choices, `expected ${choices.length > 1 ? "one of: " : ""}${choices.join(", ")}`);
}

/** Every field of a flow's `source` but the provider. Which of them apply is for `sourceProblems` to say. */
export const optionsSchema = v.strictObject({
  secret: option(secretsSchema, "The signing secret or public key; a list during a rotation."),
  via: option(oneOf(["hookdeck"]), "Hookdeck delivers the requests, and `secret` is Hookdeck's."),
  allow_unverified: option(v.boolean(), "With `via`, accept what Hookdeck marks as not verified."),
  header_prefix: option(headerNameSchema, "Hookdeck's white-label prefix, in place of x-hookdeck."),
  public_url: option(
    v.pipe(v.string(), v.regex(PUBLIC_URL, URL_HINT), v.url(URL_HINT)),
    "The URL exactly as the provider has it, where the signature covers it.",
  ),
  tolerance: option(positiveDurationSchema, "How far a signed timestamp may be from now, either way."),
  body: option(oneOf(["raw"]), "Take any content type, unparsed."),
  type: option(selectorSchema, "Where the event's type is, such as body.event or header.x-event."),
  verify_token: option(secretsSchema, "meta: the token of the subscription handshake."),
  header: option(headerNameSchema, "hmac, token: the header that holds the signature or token."),
  prefix: option(v.string(), 'hmac, token: the text before it, such as "sha256=" or "Bearer ".'),
  algorithm: option(oneOf(HMAC_ALGORITHMS), "hmac: the digest. Default: sha256."),
  encoding: option(oneOf(ENCODINGS), "hmac: how the signature is written. Default: hex."),
  signed: option(
    v.pipe(
      v.string(),
      v.regex(
        SIGNED_TEMPLATE,
        "expected text with {body}, {timestamp}, {method}, {url} or {header.NAME} in it",
      ),
      v.includes("{body}", "expected {body} in it: a signature that leaves out the body does not protect it"),
    ),
    'hmac: what is signed, such as "{timestamp}.{body}". Default: that with a timestamp, else "{body}".',
  ),
  timestamp_header: option(headerNameSchema, "hmac: the header that holds {timestamp}."),
  timestamp_unit: option(oneOf(TIME_UNITS), "hmac: how the timestamp is written. Default: s."),
  username: option(
    v.pipe(v.string(), v.regex(/^[^:]+$/, "expected a user name, with no colon")),
    "basic: the user name. Without it, the secret is user:password.",
  ),
});

export type SourceOptions = v.InferOutput<typeof optionsSchema>;

/** What the rest of a flow says about reading its requests. */
export interface ReadOptions {
  key?: Selector[];
  forwardHeaders?: string[];
  /** Undefined leaves it to the provider; false never splits. */
  batch?: { path?: string } | false;
}
