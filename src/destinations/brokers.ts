import { byDeadline } from "../core/deadlines.ts";
import { Nats } from "./jetstream/nats.ts";
import type { NatsSettings } from "./jetstream/options.ts";
import { Rabbit } from "./rabbitmq/broker.ts";

const CLOSE_TIMEOUT_MS = 1000;

/** The connections that destinations share, and that outlive a reload. None opens before it is used. */
export class Brokers {
  readonly nats: Nats;
  readonly #rabbits = new Map<string, Rabbit>();

  constructor(settings: NatsSettings) {
    this.nats = new Nats(settings);
  }

  rabbit(url: string, exchange: string): Rabbit {
    const key = `${url} ${exchange}`;
    const rabbit = this.#rabbits.get(key) ?? new Rabbit(url, exchange);
    this.#rabbits.set(key, rabbit);
    return rabbit;
  }

  async close(): Promise<void> {
    const closing = Promise.all([this.nats, ...this.#rabbits.values()].map((broker) => broker.close()));
    await byDeadline(closing, performance.now() + CLOSE_TIMEOUT_MS, () => []);
  }
}
