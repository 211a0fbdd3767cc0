/** What a Hookdeck retry rule must cover. A retryable row with any other status does not compile. */
export const RETRY_RULE = ["400", "401", "404", "408", "409", "429", "500-599"] as const;

type Digit = 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9;
type Statuses<Entry> = Entry extends `${infer Status extends number}` ? Status
  : Entry extends `${infer Class}00-${string}` ? Statuses<`${Class}${Digit}${Digit}`>
  : never;
export type RetryableStatus = Statuses<typeof RETRY_RULE[number]>;

/**
 * What became of the event, which decides whether a flow may answer 2xx in its place:
 * `accepted` and `kept` are in the ledger, `refused` is the request's own fault, `deferred` stored nothing.
 */
type Kind = "accepted" | "kept" | "refused" | "deferred";

type Row =
  | { kind: "accepted"; status: 200 | 202 }
  | { kind: "refused"; status: 400 | 405 | 413 | 415; cancel: true }
  | { kind: Exclude<Kind, "accepted">; status: RetryableStatus; retryAfterSeconds?: number };

const TABLE = {
  dispatched: { kind: "accepted", status: 200 },
  queued: { kind: "accepted", status: 202 },
  partial_failure: { kind: "accepted", status: 202 },
  duplicate: { kind: "accepted", status: 200 },
  filtered: { kind: "accepted", status: 200 },
  handshake: { kind: "accepted", status: 200 },
  bad_method: { kind: "refused", status: 405, cancel: true },
  bad_content_type: { kind: "refused", status: 415, cancel: true },
  too_large: { kind: "refused", status: 413, cancel: true },
  malformed_body: { kind: "refused", status: 400, cancel: true },
  no_route: { kind: "refused", status: 404 },
  not_signed: { kind: "refused", status: 400 },
  no_event_id: { kind: "refused", status: 400 },
  invalid_payload: { kind: "refused", status: 400 },
  bad_signature: { kind: "refused", status: 401 },
  body_timeout: { kind: "deferred", status: 408 },
  no_secret: { kind: "deferred", status: 503 },
  quota_exceeded: { kind: "deferred", status: 429 },
  publish_error: { kind: "kept", status: 503 },
  upstream_error: { kind: "kept", status: 502 },
  ledger_error: { kind: "deferred", status: 503 },
  internal_error: { kind: "deferred", status: 500 },
  in_flight: { kind: "deferred", status: 503, retryAfterSeconds: 5 },
  busy: { kind: "deferred", status: 503 },
  starting: { kind: "deferred", status: 503, retryAfterSeconds: 30 },
} as const satisfies Record<string, Row>;

export type Outcome = keyof typeof TABLE;

/** The response table. */
export const OUTCOMES: Readonly<Record<Outcome, Row>> = TABLE;

/** A reply that is given word for word: a handshake, a flow's own response, or an upstream's. */
export interface FixedReply {
  status: number;
  headers?: Record<string, string>;
  body?: string | Uint8Array<ArrayBuffer>;
}

/** What a request came to, before the flow's `responses` shape it into HTTP. */
export interface Verdict {
  outcome: Outcome;
  /** hookjet's event id, once there is one. */
  id?: string;
  /** The cause and the fix, with no secret and no internal address. */
  message?: string;
  /** Where one outcome has two statuses. */
  status?: RetryableStatus | 200 | 202;
  retryAfterSeconds?: number;
  /** How many of a batch's children came to each outcome. */
  counts?: Partial<Record<Outcome | "children", number>>;
  fixed?: Partial<FixedReply>;
}

export function isSuccess(status: number): boolean {
  return status >= 200 && status < 300;
}
