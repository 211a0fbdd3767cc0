import type { FixedReply } from "../core/outcomes.ts";
import type { SourceOptions } from "./options.ts";
import type { Incoming, Refusal, Signed, View } from "./sender.ts";

export type Unverified = Refusal<"not_signed" | "bad_signature">;

/** A signature scheme, bound to one secret. */
export interface Verifier {
  verify(request: Incoming, nowMs: number): Unverified | undefined;
  /** Adds to `request` what `verify` looks for. */
  sign(request: Signed, nowMs: number): void;
}

/** Throws if the secret cannot be decoded, without quoting it. */
export type Scheme = (secret: string, source: SourceOptions) => Verifier;

/** Lists of selectors. The first list whose required parts are all present is used. */
export type Choices = readonly (readonly string[])[];

export interface Sample {
  headers?: Record<string, string>;
  body: Record<string, unknown>;
  form?: true;
}

export interface Greeting {
  token: string;
  reply: FixedReply;
}

export interface Guide {
  /** The fields that a working flow needs besides `provider` and `secret`. */
  source: Record<string, unknown>;
  /** What the provider calls the secret. */
  secretLabel: string;
  /** The steps to take on the provider's side. */
  dashboard: string[];
  /** A run of failures makes the provider suspend or remove the subscription. */
  punishesFailures: boolean;
}

/** All that hookjet knows about one kind of sender. */
export interface Provider {
  /** Missing only where nothing is verified. */
  scheme?: Scheme;
  /** The options of `source` that it can use, besides those that every provider can. */
  takes?: readonly (keyof SourceOptions)[];
  /** The options that it cannot do without, and what each is. */
  needs?: Partial<Record<keyof SourceOptions, string>>;
  /** Mistakes between its own options. */
  problems?(source: SourceOptions): [option: keyof SourceOptions, message: string][];

  /** What identifies an event. The last part is the sender's id. */
  key: Choices;
  /** Events may come with no id. Each such request is then a new event, and is not refused. */
  idIsOptional?: true;
  /** Overrides the rule that a key in the body can be trusted and one in a header cannot. */
  keyIsTrusted?: boolean;
  /** The JSON text that differs between two attempts of one event. Needs the g flag. */
  volatile?: RegExp;
  /** Its parts are joined by dots. */
  type?: Choices;
  /** A type that no selector can give. It comes before `type`. */
  specialType?(view: View): string | undefined;
  tenant?: Choices;
  /** The headers that travel with the message. They include any that `handshake` or `specialType` reads. */
  forward?: readonly string[];

  /** The form field in which it may wrap its JSON. */
  jsonField?: string;
  /** It sends arrays of events. */
  splits?: true;
  /** It describes a way to verify and no particular sender, so it has nothing to add to Hookdeck. */
  generic?: true;
  retries?: false;
  timeoutMs?: number;
  successStatus?: 200 | 204;

  /** Answers a verified handshake. `secret` gives the one that signed it. */
  handshake?(view: View, secret: () => string): FixedReply | undefined;
  /** Recognises an unsigned GET handshake, whose token must be one of `source.verify_token`. */
  greeting?(query: URLSearchParams): Greeting | undefined;

  sample(event: { id: string; type?: string; nowMs: number }): Sample;
  guide: Pick<Guide, "secretLabel" | "dashboard"> & Partial<Guide>;
}

/** Echoes a sender's text in a form that no browser will run. */
export function textReply(body: string): FixedReply {
  const headers = { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" };
  return { status: 200, headers, body };
}

export function jsonReply(value: unknown): FixedReply {
  return { status: 200, headers: { "content-type": "application/json" }, body: JSON.stringify(value) };
}

/** A handshake that asks for nothing but a 2xx. */
export const ACKNOWLEDGED: FixedReply = jsonReply({ outcome: "handshake" });

export const EXAMPLE_URL = "https://example.com/hooks/NAME";
export const PUBLIC_URL_NEED = "the URL exactly as the provider has it, because the signature covers it";

/** The test event of a sender whose bodies could be anything. */
export function plainSample({ id, type = "test" }: { id: string; type?: string }): Sample {
  return { body: { id, type } };
}
