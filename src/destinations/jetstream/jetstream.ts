import * as v from "valibot";
import { byDeadline } from "../../core/deadlines.ts";
import { logRepeating } from "../../core/log.ts";
import { errorText, printable } from "../../core/text.ts";
import { type Destination, LOCK_LOST, PUBLISH_TIMEOUT_MS, type SendResult } from "../destination.ts";
import type { Message } from "../message.ts";
import { subjectPattern, subjectRenderer, templateSchema } from "../subject.ts";
import { messageFinder } from "./finder.ts";
import type { Nats } from "./nats.ts";
import type { Ack } from "./publisher.ts";
import { type CreateOptions, createSchema, ensureStream, streamHazards, streamInfo } from "./streams.ts";

export const jetstreamSchema = v.strictObject({
  stream: v.pipe(v.string(), v.regex(/^[\w-]{1,200}$/, "expected a stream name of letters, digits, _ and -")),
  subject: v.pipe(
    templateSchema,
    v.check(
      (subject: string): boolean => !/^(\{|\$|_INBOX\.)/.test(subject),
      'expected a word of your own at the start, as in "webhooks.{type}"',
    ),
  ),
  create: v.optional(
    v.union([v.boolean(), createSchema], "expected true, or settings such as { replicas: 3 }"),
    false,
  ),
});

const UNREACHABLE: SendResult = { kind: "refused", error: "NATS is unreachable" };
const ENSURE_RETRY_MS = 1000;

const ErrorCode = {
  tooLarge: 10054,
  wrongStream: 10060,
  storeFailed: 10077,
  duplicateInProcess: 10158,
} as const;

export class JetStream implements Destination {
  readonly deduplicates = true;
  readonly concurrency = 512;
  readonly secretProblems: readonly string[] = [];
  readonly stream: string;
  /** Matches every subject that this destination publishes to. */
  readonly pattern: string;
  readonly create: CreateOptions | undefined;
  readonly #nats: Nats;
  readonly #subject: (type: string) => string;
  readonly #find: ReturnType<typeof messageFinder>;
  #ensured: { until: number; done: Promise<void> } | undefined;

  constructor(config: v.InferOutput<typeof jetstreamSchema>, nats: Nats) {
    this.stream = config.stream;
    this.pattern = subjectPattern(config.subject);
    this.create = config.create === true ? v.parse(createSchema, {}) : config.create || undefined;
    this.#nats = nats;
    this.#subject = subjectRenderer(config.subject);
    this.#find = messageFinder(nats, config.stream);
  }

  hasRoom(): boolean {
    return this.#nats.link !== undefined;
  }

  async prepare(): Promise<void> {
    await this.#nats.start();
    if (this.#nats.link) await this.#ensure();
  }

  async send(message: Message, callerDeadline: number): Promise<SendResult> {
    if (!this.#nats.link) return UNREACHABLE;
    const deadline = Math.min(callerDeadline, performance.now() + PUBLISH_TIMEOUT_MS);
    if (message.unsureSince !== undefined) {
      const earlier = await this.#findEarlier(message, message.unsureSince, deadline);
      if (earlier) return earlier;
    }

    let ack = await this.#publish(message, deadline);
    // A plain subscriber on the subject turns a missing stream's 503 into silence.
    if (ack === "timeout" && this.create) void this.#ensure();
    if (ack === "no_responders" && this.create) {
      await byDeadline(this.#ensure(), deadline, () => {});
      if (performance.now() < deadline) ack = await this.#publish(message, deadline);
    }
    return typeof ack === "object" && "kind" in ack ? ack : this.#judge(ack);
  }

  #findEarlier(message: Message, since: number, deadline: number): Promise<SendResult | undefined> {
    const error = `could not yet check stream ${this.stream} for an earlier, unconfirmed publish`;
    const found = this.#find({ messageId: message.id, since }).then(
      (seq): SendResult | undefined => seq === undefined ? undefined : this.#confirmed(seq),
      (): SendResult => ({ kind: "deferred", error }),
    );
    return byDeadline(found, deadline, () => ({ kind: "deferred", error }));
  }

  #publish(message: Message, deadline: number): Promise<Ack> | SendResult {
    const { link } = this.#nats;
    if (!link || link.connection.isClosed()) return UNREACHABLE;

    // nats-server 2.9 takes the first place where a header's name occurs, even inside a value. So ours go
    // first, and a sender's text may not spell one.
    let rest = "";
    for (const [name, value] of message.headers) rest += `${name}: ${value}\r\n`;
    const headers = `NATS/1.0\r\nNats-Msg-Id: ${message.id}\r\nNats-Expected-Stream: ${this.stream}\r\n` +
      `${rest.replaceAll("Nats-", "Nats%2D")}\r\n`;

    // Exceeding the limit on the wire would drop the connection for everyone.
    const size = headers.length + message.body.length;
    const limit = link.connection.info?.max_payload ?? Infinity;
    if (size > limit) {
      const error = `the message is ${size} bytes with its headers, over NATS's max_payload of ${limit}. ` +
        "Raise max_payload, then replay the event";
      return { kind: "refused", error, permanent: true };
    }
    return link.publisher.publish(this.#subject(message.type), headers, message, deadline);
  }

  #judge(ack: Ack): SendResult {
    const { stream, pattern } = this;
    if (ack === "lock_lost") return LOCK_LOST;
    if (ack === "timeout") return { kind: "unknown", error: `stream ${stream} did not acknowledge in time` };
    if (ack === "disconnected") return { kind: "unknown", error: "NATS went away before it acknowledged" };
    if (ack === "no_responders") {
      const fix = this.create ? "It could not be created; see the log" : "Create it, or set `create: true`";
      return { kind: "refused", error: `no stream answers on ${pattern}; expected stream ${stream}. ${fix}` };
    }
    if (!ack.error && ack.seq > 0) return this.#confirmed(ack.seq);
    // A cluster's answer to a copy whose original it has not stored yet.
    if (!ack.error || ack.error.err_code === ErrorCode.duplicateInProcess) {
      return { kind: "unknown", error: `stream ${stream} is still storing an earlier copy` };
    }

    const reason = printable(ack.error.description);
    switch (ack.error.err_code) {
      case ErrorCode.wrongStream:
        return {
          kind: "refused",
          error: `${pattern} belongs to another stream than ${stream}. Correct the flow`,
        };
      case ErrorCode.storeFailed:
        return {
          kind: "refused",
          error: `stream ${stream} is full (${reason}). Raise its limits or make room`,
        };
      case ErrorCode.tooLarge:
        return {
          kind: "refused",
          error: `the message is over max_msg_size of stream ${stream}`,
          permanent: true,
        };
      default:
        return { kind: "refused", error: `stream ${stream} refused the message: ${reason}` };
    }
  }

  #confirmed(seq: number): SendResult {
    return { kind: "confirmed", receipt: { at: Date.now(), stream: this.stream, seq } };
  }

  /** Creates the stream if the flow says so, and warns of its hazards. Callers share a run, and a failed one lasts. */
  #ensure(): Promise<void> {
    if (this.#ensured && performance.now() < this.#ensured.until) return this.#ensured.done;
    const done: Promise<void> = this.#inspect().then((exists) => {
      this.#ensured = exists ? undefined : { until: performance.now() + ENSURE_RETRY_MS, done };
    });
    this.#ensured = { until: Infinity, done };
    return done;
  }

  /** Whether the stream is there afterwards. */
  async #inspect(): Promise<boolean> {
    const { stream, pattern, create } = this;
    const warn = (msg: string, fields: object): void =>
      logRepeating(`stream ${stream}`, "warn", msg, { stream, ...fields });
    const manager = this.#nats.link?.manager;
    if (!manager) return false;
    try {
      const info =
        await (create ? ensureStream(manager, stream, pattern, create) : streamInfo(manager, stream));
      if (!info) warn("the stream does not exist", { fix: "create it, or set `create: true`" });
      for (const { problem, fix } of info ? streamHazards(info, pattern) : []) {
        warn("the stream is unsafe", { problem, fix });
      }
      return info !== undefined;
    } catch (error) {
      warn("cannot prepare the stream", { error: errorText(error) });
      return false;
    }
  }
}
