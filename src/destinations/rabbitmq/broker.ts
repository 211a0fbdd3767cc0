import type { ChannelModel, ConfirmChannel, Options } from "amqplib";
import type { Buffer } from "node:buffer";
import { log } from "../../core/log.ts";
import { errorText, printable } from "../../core/text.ts";
import type { SendResult } from "../destination.ts";

const RECONNECT_MS = 500;
/** RabbitMQ names its size limit only as it closes the channel over a message that exceeds it. */
const SIZE_LIMIT = /larger than (?:configured )?max size (\d+)/;

export type Publish = (routingKey: string, body: Buffer, options: Options.Publish) => Promise<SendResult>;

/**
 * One connection, with a confirm channel for one exchange. An error on a channel closes it, so exchanges
 * that shared one would fail each other's messages.
 */
export class Rabbit {
  /** Why the last try at connecting failed, in words that a sender may see. */
  problem = "RabbitMQ is unreachable";
  readonly #url: string;
  readonly #exchange: string;
  #connection: ChannelModel | undefined;
  #opening: Promise<Publish | undefined> | undefined;
  #failedAt = -Infinity;
  #blocked = false;
  #lastError: string | undefined;

  constructor(url: string, exchange: string) {
    const withHeartbeat = new URL(url);
    if (!withHeartbeat.searchParams.has("heartbeat")) withHeartbeat.searchParams.set("heartbeat", "2");
    this.#url = withHeartbeat.href;
    this.#exchange = exchange;
  }

  /** False just after a failure to connect, and while the broker is short of memory or disk. */
  get isAvailable(): boolean {
    return !this.#blocked && performance.now() - this.#failedAt > RECONNECT_MS;
  }

  /** Connects if need be. Undefined if that failed; `problem` says why. */
  open(): Promise<Publish | undefined> {
    if (!this.isAvailable) return Promise.resolve(undefined);
    return this.#opening ??= this.#connect().catch((thrown) => {
      const error = errorText(thrown);
      if (error !== this.#lastError) log("warn", "cannot use RabbitMQ", { error, exchange: this.#exchange });
      this.#lastError = error;
      this.problem = thrown?.code === 404
        ? `RabbitMQ has no exchange ${this.#exchange}`
        : "RabbitMQ is unreachable";
      this.#failedAt = performance.now();
      void this.close();
      return undefined;
    });
  }

  async close(): Promise<void> {
    const connection = this.#connection;
    this.#connection = this.#opening = undefined;
    this.#blocked = false;
    await connection?.close().catch(() => {});
  }

  async #connect(): Promise<Publish> {
    const { connect } = await import("amqplib");
    const connection = this.#connection = await connect(this.#url, { timeout: 3000, noDelay: true });
    const lost = (): void => void (this.#connection === connection && this.close());
    connection.on("error", lost).on("close", lost).on("unblocked", () => this.#blocked = false);
    connection.on("blocked", () => {
      this.#blocked = true;
      this.problem = "RabbitMQ is short of memory or disk, and takes no messages";
    });

    const channel = await connection.createConfirmChannel();
    channel.on("close", lost);
    // Without a listener this would be thrown. The calls that it fails report it.
    channel.on("error", () => {});
    if (this.#exchange !== "") await channel.checkExchange(this.#exchange);
    this.#lastError = undefined;
    return confirmedPublisher(channel, this.#exchange);
  }
}

function confirmedPublisher(channel: ConfirmChannel, exchange: string): Publish {
  // The broker returns an unroutable message first, and then confirms it.
  const returned = new Set<string | undefined>();
  let reason = "the connection closed";
  let maxBytes = Infinity;
  channel.on("return", ({ properties }) => returned.add(properties.messageId));
  channel.on("error", (error) => {
    reason = printable(errorText(error));
    maxBytes = Number(SIZE_LIMIT.exec(reason)?.[1] ?? Infinity);
  });

  return (routingKey, body, options) =>
    new Promise((resolve) => {
      const confirmed = (error: unknown): void => {
        if (returned.delete(options.messageId)) {
          resolve({
            kind: "refused",
            error: `RabbitMQ has no queue for the routing key "${routingKey}". Bind one`,
          });
        } else if (!error) {
          resolve({ kind: "confirmed", receipt: { at: Date.now() } });
        } else if (errorText(error) === "message nacked") {
          resolve({ kind: "refused", error: "RabbitMQ refused the message; its queue may be full" });
        } else if (body.length > maxBytes) {
          resolve({
            kind: "refused",
            error:
              `the message is over RabbitMQ's max_message_size of ${maxBytes}. Raise it, then replay the event`,
            permanent: true,
          });
        } else {
          resolve({ kind: "unknown", error: `RabbitMQ did not confirm: ${reason}` });
        }
      };
      try {
        channel.publish(
          exchange,
          routingKey,
          body,
          { ...options, persistent: true, mandatory: true },
          confirmed,
        );
      } catch (error) {
        resolve({ kind: "refused", error: `could not publish to RabbitMQ: ${errorText(error)}` });
      }
    });
}
