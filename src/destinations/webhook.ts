import * as v from "valibot";
import { positiveDurationSchema } from "../core/duration.ts";
import { MAX_REPLY_BYTES } from "../core/limits.ts";
import { isSuccess } from "../core/outcomes.ts";
import { type SecretReader, secretSchema, secretsSchema } from "../core/secret.ts";
import { type SignatureKey, signStandardWebhooks, standardWebhooksKey } from "../core/signature.ts";
import { errorText } from "../core/text.ts";
import { type Backoff, type Destination, LOCK_LOST, type SendResult } from "./destination.ts";
import { type Exchange, httpClient, type Post } from "./http.ts";
import type { Message } from "./message.ts";
import { Throttle } from "./throttle.ts";

const HEADER_VALUE = /^[ -~]*$/;
const OWN_HEADER = /^(content-length|transfer-encoding|connection|host|webhook-.*|ce-.*|hookjet-.*)$/i;

const entries = {
  url: v.pipe(
    v.string(),
    v.check(
      (url: string): boolean => /^https?:\/\/[^{}\s]+$/i.test(url) && URL.canParse(url),
      "expected a fixed http:// or https:// URL",
    ),
  ),
  headers: v.optional(
    v.record(
      v.pipe(
        v.string(),
        v.regex(/^[\w!#$%&'*+.^`|~-]+$/, "expected a header name"),
        v.check((name: string): boolean => !OWN_HEADER.test(name), "hookjet sets this header itself"),
      ),
      v.union(
        [v.pipe(v.string(), v.regex(HEADER_VALUE, "expected ASCII text on one line")), secretSchema],
        "expected text, or a secret such as { env: NAME }",
      ),
    ),
    {},
  ),
  timeout: v.optional(v.pipe(positiveDurationSchema, v.maxValue(60_000, "expected 60s or less")), "10s"),
  concurrency: v.optional(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(512)), 64),
};

export const webhookSchema = v.strictObject({ ...entries, secret: secretsSchema });

export const httpRequestSchema = v.strictObject({
  ...entries,
  secret: v.optional(secretsSchema),
  method: v.optional(v.picklist(["POST", "PUT", "PATCH"]), "POST"),
});

export const WEBHOOK_BACKOFF: Backoff = { forMs: 3 * 86_400_000, firstDelayMs: 1000, maxDelayMs: 3_600_000 };

type Config = v.InferOutput<typeof webhookSchema> | v.InferOutput<typeof httpRequestSchema>;

/** An HTTP endpoint: a `webhook` destination, or the upstream of `http_request`. */
export class Webhook implements Destination {
  readonly deduplicates = false;
  readonly concurrency: number;
  readonly secretProblems: string[] = [];
  readonly #post: Post;
  readonly #throttle: Throttle;
  readonly #method: string;
  readonly #timeoutMs: number;
  readonly #keepsReply: boolean;
  readonly #keys: SignatureKey[] = [];
  readonly #headers: Record<string, string> = { "user-agent": "hookjet" };
  #usable = true;

  constructor(config: Config, readSecrets: SecretReader, options = { keepReply: false }) {
    this.concurrency = config.concurrency;
    this.#post = httpClient(new URL(config.url));
    this.#throttle = new Throttle(config.concurrency);
    this.#method = "method" in config ? config.method : "POST";
    this.#timeoutMs = config.timeout;
    this.#keepsReply = options.keepReply;

    if (config.secret) {
      const { values, problems } = readSecrets(config.secret);
      this.secretProblems.push(...problems);
      for (const secret of values) {
        try {
          this.#keys.push(standardWebhooksKey(secret));
        } catch (error) {
          this.secretProblems.push(errorText(error));
        }
      }
      this.#usable = this.#keys.length > 0;
    }
    for (const [name, given] of Object.entries(config.headers)) {
      const { values: [value], problems } = typeof given === "string"
        ? { values: [given], problems: [] }
        : readSecrets(given);
      if (value !== undefined && HEADER_VALUE.test(value)) {
        this.#headers[name.toLowerCase()] = value;
      } else {
        this.secretProblems.push(
          problems[0] ?? `the secret for the header ${name} is not ASCII text on one line`,
        );
        this.#usable = false;
      }
    }
  }

  hasRoom(): boolean {
    return this.#throttle.hasRoom();
  }

  prepare(): Promise<void> {
    return Promise.resolve();
  }

  send(message: Message, deadline: number): Promise<SendResult> {
    if (!this.#usable) {
      return Promise.resolve({
        kind: "refused",
        error: "its secret is not available. Run `hookjet validate`",
      });
    }
    return this.#throttle.run(deadline, async () => {
      if (!message.isHeld()) return LOCK_LOST;
      const request = { method: this.#method, headers: this.#headersFor(message), body: message.body };
      return this.#judge(await this.#post(request, Math.min(deadline, performance.now() + this.#timeoutMs)));
    });
  }

  #headersFor({ id, headers, body }: Message): Record<string, string> {
    const seconds = Math.floor(Date.now() / 1000);
    const all: Record<string, string> = { ...Object.fromEntries(headers), ...this.#headers };
    all["webhook-id"] = id;
    all["webhook-timestamp"] = String(seconds);
    if (this.#keys.length > 0) {
      all["webhook-signature"] = this.#keys.map((key) => signStandardWebhooks(key, id, seconds, body)).join(
        " ",
      );
    }
    return all;
  }

  #judge(exchange: Exchange): SendResult {
    if (exchange.kind === "failed") {
      const { connected, timedOut, code } = exchange;
      return connected
        ? { kind: "unknown", timedOut, error: `the request was sent, but no reply came (${code})` }
        : { kind: "refused", error: `could not connect (${code})` };
    }

    const { status, headers, body, whole } = exchange;
    if (isSuccess(status)) {
      if (!this.#keepsReply) return { kind: "confirmed", receipt: { at: Date.now(), status } };
      if (!whole) {
        return {
          kind: "unknown",
          error: `it answered ${status}, but its reply broke off or is over ${MAX_REPLY_BYTES} bytes`,
        };
      }
      const reply = { contentType: headers["content-type"], body: body.toString("base64") };
      return { kind: "confirmed", receipt: { at: Date.now(), status, reply } };
    }
    // A gateway that gave up waiting cannot say what the server behind it did.
    if (status === 504) return { kind: "unknown", timedOut: true, error: "it answered 504" };
    const hint = status >= 300 && status < 400 ? ". Redirects are not followed; give the final URL" : "";
    return {
      kind: "refused",
      error: `it answered ${status}${hint}`,
      permanent: status === 410,
      retryAfterMs: retryAfterMs(headers["retry-after"]),
    };
  }
}

function retryAfterMs(header = ""): number | undefined {
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? Math.min(ms, 86_400_000) : undefined;
}
