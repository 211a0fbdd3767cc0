import { Slots } from "../core/slots.ts";
import type { SendResult } from "./destination.ts";

const MAX_WAIT_MS = 1000;

/**
 * A destination's own concurrency limit. A burst waits briefly for its turn; behind a destination that hangs,
 * nothing waits, so that it cannot fill the limits that every flow shares.
 */
export class Throttle {
  readonly #slots: Slots;
  #movedAt = 0;

  constructor(concurrency: number) {
    this.#slots = new Slots(concurrency);
  }

  hasRoom(): boolean {
    const { used, size, waiting } = this.#slots;
    return used < size || (waiting < 2 * size && performance.now() - this.#movedAt < MAX_WAIT_MS);
  }

  async run(deadline: number, send: () => Promise<SendResult>): Promise<SendResult> {
    const waitMs = Math.min(MAX_WAIT_MS, deadline - performance.now());
    if (!this.hasRoom() || !await this.#slots.take(1, waitMs)) {
      return { kind: "deferred", error: `it is at its concurrency limit of ${this.#slots.size}` };
    }
    this.#movedAt = performance.now();
    try {
      return await send();
    } finally {
      this.#slots.give();
    }
  }
}
