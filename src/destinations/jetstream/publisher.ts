import { Buffer } from "node:buffer";
import { createInbox, type Msg, MsgHdrsImpl, type NatsConnection } from "nats";
import { clearDeadline, type Deadline, setDeadline } from "../../core/deadlines.ts";
import type { Message } from "../message.ts";
import { writeFence } from "./fence.ts";

/** JetStream's answer to a publish, or why there was none. */
export type Ack =
  | { stream: string; seq: number; duplicate?: boolean; error?: { err_code: number; description: string } }
  | "no_responders"
  | "timeout"
  | "disconnected";

/** Headers that are already in their wire form, which spares the client's checks and copies for each one. */
class EncodedHeaders extends MsgHdrsImpl {
  text = "";

  override encode(): Uint8Array {
    return Buffer.from(this.text);
  }
}

/** Publishes with one subscription for all acknowledgements. `js.publish` costs a timer and two Errors each. */
export class Publisher {
  readonly #connection: NatsConnection;
  readonly #inbox = `${createInbox()}.`;
  readonly #headers = new EncodedHeaders();
  readonly #pending = new Map<number, { deadline: Deadline; resolve(ack: Ack): void }>();
  readonly #fence: ReturnType<typeof writeFence>;
  #count = 0;

  constructor(connection: NatsConnection) {
    this.#connection = connection;
    this.#fence = writeFence(connection);
    connection.subscribe(`${this.#inbox}*`, {
      callback: (error, reply) => void (error || this.#receive(reply)),
    });
  }

  /** `headers` is the whole header block, in ASCII. The caller has checked the size against `max_payload`. */
  publish(subject: string, headers: string, message: Message, deadline: number): Promise<Ack> {
    return new Promise((resolve) => {
      const number = ++this.#count;
      this.#headers.text = headers;
      this.#fence(message);
      this.#connection.publish(subject, message.body, {
        reply: this.#inbox + number,
        headers: this.#headers,
      });
      this.#pending.set(number, {
        resolve,
        deadline: setDeadline(deadline, () => this.#finish(number, "timeout")),
      });
    });
  }

  /** The acknowledgements that are due will never come. */
  disconnected(): void {
    for (const number of this.#pending.keys()) this.#finish(number, "disconnected");
  }

  #receive(reply: Msg): void {
    const number = Number(reply.subject.slice(this.#inbox.length));
    if (reply.data.length === 0) {
      if (reply.headers?.code === 503) this.#finish(number, "no_responders");
      return;
    }
    try {
      const ack = JSON.parse(reply.string());
      if (ack.error || typeof ack.seq === "number") this.#finish(number, ack);
    } catch {
      // A plain subscriber on the subject may reply too. Only the stream's answer counts.
    }
  }

  #finish(number: number, ack: Ack): void {
    const waiter = this.#pending.get(number);
    if (!waiter) return;
    this.#pending.delete(number);
    clearDeadline(waiter.deadline);
    waiter.resolve(ack);
  }
}
