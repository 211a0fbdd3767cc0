import { Buffer } from "node:buffer";
import { createInbox, type Msg, type NatsConnection } from "nats";
import { clearDeadline, type Deadline, setDeadline } from "../../core/deadlines.ts";
import type { Message } from "../message.ts";

/** JetStream's answer to a publish, or why there was none. `lock_lost`: it was never written. */
export type Ack =
  | { stream: string; seq: number; duplicate?: boolean; error?: { err_code: number; description: string } }
  | "no_responders"
  | "timeout"
  | "disconnected"
  | "lock_lost";

/** Not in the client's published interface, which has no way to write now, or many messages at once. */
interface Wire {
  sendCommand(bytes: Uint8Array): void;
  flushPending(): void;
}

interface Frame {
  number: number;
  /** The protocol line and the header block, in ASCII. */
  head: string;
  message: Message;
}

const encoder = new TextEncoder();

/**
 * Publishes with one write for each group of messages, and one subscription for all acknowledgements.
 * `js.publish` costs a timer, two Errors and several buffers for each.
 */
export class Publisher {
  readonly #wire: Wire;
  readonly #inbox = `${createInbox()}.`;
  readonly #pending = new Map<number, { deadline: Deadline; resolve(ack: Ack): void }>();
  #unwritten: Frame[] = [];
  #count = 0;

  constructor(connection: NatsConnection) {
    this.#wire = (connection as unknown as { protocol: Wire }).protocol;
    connection.subscribe(`${this.#inbox}*`, {
      callback: (error, reply) => void (error || this.#receive(reply)),
    });
  }

  /** `headers` is the whole header block, in ASCII. The caller has checked the size against `max_payload`. */
  publish(subject: string, headers: string, message: Message, deadline: number): Promise<Ack> {
    const number = ++this.#count;
    const sizes = `${headers.length} ${headers.length + message.body.length}`;
    const head = `HPUB ${subject} ${this.#inbox}${number} ${sizes}\r\n${headers}`;
    if (this.#unwritten.push({ number, head, message }) === 1) queueMicrotask(() => this.#write());
    return new Promise((resolve) => {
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

  /** Locks are checked last, or a process frozen meanwhile would send on waking what another has sent since. */
  #write(): void {
    let frames = this.#unwritten;
    this.#unwritten = [];
    while (frames.length > 0) {
      const bytes = encode(frames);
      const stale = frames.filter(({ message }) => !message.isHeld());
      if (stale.length === 0) {
        this.#wire.sendCommand(bytes);
        return this.#wire.flushPending();
      }
      for (const { number } of stale) this.#finish(number, "lock_lost");
      frames = frames.filter(({ number }) => this.#pending.has(number));
    }
  }

  #receive(reply: Msg): void {
    const number = Number(reply.subject.slice(this.#inbox.length));
    const text = reply.string();
    if (text === "") {
      if (reply.headers?.code === 503) this.#finish(number, "no_responders");
      return;
    }
    try {
      const ack = JSON.parse(text);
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

function encode(frames: readonly Frame[]): Uint8Array {
  const bytes = Buffer.allocUnsafe(
    frames.reduce((sum, { head, message }) => sum + head.length + message.body.length + 2, 0),
  );
  const heads = encoder.encode(frames.map(({ head }) => head).join(""));
  let read = 0;
  let end = 0;
  for (const { head, message: { body } } of frames) {
    bytes.set(heads.subarray(read, read += head.length), end);
    bytes.set(body, end += head.length);
    end += body.length;
    bytes[end++] = 0x0d;
    bytes[end++] = 0x0a;
  }
  return bytes;
}
