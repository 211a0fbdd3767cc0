import type { FixedReply, Outcome } from "../core/outcomes.ts";

/** A request as a sender's rules see it. Replay builds one from the ledger's stored headers and body. */
export interface Incoming {
  method: string;
  /** As hookjet received it, which behind a proxy is not the URL that was signed. */
  url: string;
  /** Takes lower-case names. */
  headers: { get(name: string): string | null };
  body: Uint8Array<ArrayBuffer>;
}

export interface Refusal<Kind extends Outcome> {
  outcome: Kind;
  /** Goes to the sender: the cause and the fix, with no secret. */
  message: string;
}

/** What selectors read: one event's bytes, its parsed form, and its request's headers. */
export interface View {
  headers: Incoming["headers"];
  /** The bytes to deliver: the request's body, or a child's exact slice of it. */
  body: Uint8Array<ArrayBuffer>;
  /** The parsed JSON or form; undefined for a raw or malformed body. */
  value: unknown;
  /** The JSON text that `value` came from, which still has every digit of its numbers. */
  json?: string;
}

export interface Identity {
  /** Equal for two requests exactly when they carry the same event. Only ever hashed. */
  key: string;
  /** The sender's own id, the last part of the key. Printable, and the same whenever `key` is. */
  senderId: string;
  /** Printable and bounded, like `tenant`. */
  type?: string;
  tenant?: string;
  /** A signed 32-bit checksum of the body, where the key is unsigned or user-chosen and so can be wrong. */
  fingerprint?: number;
}

export type Unreadable = Refusal<"bad_content_type" | "malformed_body" | "no_event_id">;

/** One event of a request. A refused one still has its identity if the headers give it. */
export type Reading =
  | { view: View; identity: Identity; refusal?: undefined }
  | { view: View; identity?: Identity; refusal: Unreadable };

export type Contents =
  | { kind: "handshake"; reply: FixedReply }
  | { kind: "single"; event: Reading }
  | { kind: "batch"; children: Reading[] }
  | { kind: "too_large"; message: string };

export interface Attempt {
  /** Undefined where the sender gives none, or none that is usable. */
  number?: number;
  /** A person asked for this attempt, in Hookdeck. */
  manual: boolean;
}

export interface Signed {
  url: string;
  headers: Record<string, string>;
  body: Uint8Array<ArrayBuffer>;
}

/** One flow's source: a provider's rules, bound to that flow's secrets and options. */
export interface Sender {
  provider: string;
  /** Hookdeck delivers the requests, so `Retry-After: -1` has a meaning. */
  hookdeck: boolean;
  /** False for providers that never send an event a second time. */
  retries: boolean;
  /** How long the provider waits for a reply, where that is known. */
  timeoutMs?: number;
  /** The only success status that the provider takes, where it is particular. */
  successStatus?: 200 | 204;
  /** The methods that carry events. */
  methods: readonly string[];
  /** Whether arrays are split, by the flow's `batch` or by the preset's default. */
  splits: boolean;
  /** Lower-case names of the headers that travel with the message. Never a credential. */
  forwardedHeaders: readonly string[];
  /** The headers that `read` and `readChild` need to give the same answer again. Never a credential. */
  identityHeaders: readonly string[];
  /** Why secrets are missing or unusable. */
  secretProblems: readonly string[];
  /** None is left, so `verify` refuses everything as `no_secret`. */
  lacksSecret: boolean;

  /** Whether this header, in lower case, carries a secret or a signature. */
  isCredential(name: string): boolean;
  /** Answers a handshake that comes unsigned and bodiless. Undefined if the request is not one. */
  greet(request: Omit<Incoming, "body">): FixedReply | Refusal<"bad_signature" | "no_secret"> | undefined;
  /** Judges the content type and encoding from the headers alone. */
  checkContent(headers: Incoming["headers"]): Refusal<"bad_content_type"> | undefined;
  /** Checks the signature on the raw bytes. Undefined means verified. */
  verify(request: Incoming, nowMs: number): Refusal<"not_signed" | "bad_signature" | "no_secret"> | undefined;
  /** Parses, splits and identifies a verified request. A wrong content type is a refused single event. */
  read(request: Incoming): Contents;
  /** Reads the stored bytes of one child of a batch, as `read` did. */
  readChild(request: Incoming): Reading;
  attempt(headers: Incoming["headers"]): Attempt;
  /** The delivery's id where a header gives it, unverified but printable, to log with a refusal. */
  deliveryId(headers: Incoming["headers"]): string | undefined;
  /** Builds a request as the provider would, with a sample body by default. Throws if it holds no key. */
  sign(
    options: { url: string; id: string; type?: string; attempt?: number; body?: Uint8Array<ArrayBuffer> },
  ): Signed;
}
