import { Buffer } from "node:buffer";
import * as v from "valibot";
import { byDeadline } from "../../core/deadlines.ts";
import { type SecretReader, secretSchema } from "../../core/secret.ts";
import type { Brokers } from "../brokers.ts";
import { type Destination, LOCK_LOST, PUBLISH_TIMEOUT_MS, type SendResult } from "../destination.ts";
import type { Message } from "../message.ts";
import { subjectRenderer, templateSchema } from "../subject.ts";
import { Throttle } from "../throttle.ts";
import type { Rabbit } from "./broker.ts";

const URL_HINT = "expected an amqp:// or amqps:// URL, or a secret that holds one, such as { env: AMQP_URL }";
/** An AMQP short string. */
const MAX_PROPERTY_LENGTH = 255;

function isAmqpUrl(url: string): boolean {
  return /^amqps?:\/\//.test(url) && URL.canParse(url);
}

export const rabbitmqSchema = v.strictObject({
  url: v.union([v.pipe(v.string(), v.check(isAmqpUrl, URL_HINT)), secretSchema], URL_HINT),
  exchange: v.optional(v.pipe(v.string(), v.maxBytes(MAX_PROPERTY_LENGTH)), ""),
  routing_key: templateSchema,
});

export class RabbitMq implements Destination {
  readonly deduplicates = false;
  readonly concurrency = 256;
  readonly secretProblems: string[];
  readonly #rabbit: Rabbit | undefined;
  readonly #routingKey: (type: string) => string;
  readonly #throttle = new Throttle(this.concurrency);

  constructor(config: v.InferOutput<typeof rabbitmqSchema>, readSecrets: SecretReader, brokers: Brokers) {
    const { values: [url], problems } = typeof config.url === "string"
      ? { values: [config.url], problems: [] }
      : readSecrets(config.url);
    this.secretProblems = url === undefined || isAmqpUrl(url)
      ? problems
      : ["the secret is not an amqp:// URL"];
    this.#rabbit = this.secretProblems.length > 0 ? undefined : brokers.rabbit(url!, config.exchange);
    this.#routingKey = subjectRenderer(config.routing_key);
  }

  hasRoom(): boolean {
    return this.#rabbit?.isAvailable === true && this.#throttle.hasRoom();
  }

  async prepare(): Promise<void> {
    await this.#rabbit?.open();
  }

  /** Connects, and says what stands in the way of publishing, if anything does. */
  async probe(): Promise<string | undefined> {
    return await this.#rabbit?.open() ? undefined : this.#rabbit?.problem ?? "its URL is not available";
  }

  send(message: Message, callerDeadline: number): Promise<SendResult> {
    const rabbit = this.#rabbit;
    if (!rabbit) {
      return Promise.resolve({ kind: "refused", error: "its URL is not available. Run `hookjet validate`" });
    }
    const deadline = Math.min(callerDeadline, performance.now() + PUBLISH_TIMEOUT_MS);

    return this.#throttle.run(deadline, async () => {
      const publish = await byDeadline(rabbit.open(), deadline, () => undefined);
      if (!publish) return { kind: "refused", error: rabbit.problem };
      if (!message.isHeld()) return LOCK_LOST;
      const { id, type, body } = message;
      const headers = Object.fromEntries(message.headers);
      const confirmation = publish(
        this.#routingKey(type),
        Buffer.from(body.buffer, body.byteOffset, body.length),
        {
          messageId: id,
          contentType: headers["content-type"]?.slice(0, MAX_PROPERTY_LENGTH),
          headers,
        },
      );
      return byDeadline(
        confirmation,
        deadline,
        () => ({ kind: "unknown", error: "RabbitMQ did not confirm in time" }),
      );
    });
  }
}
