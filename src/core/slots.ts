interface Waiter {
  weight: number;
  resolve(granted: boolean): void;
}

/** A weighted semaphore that serves waiters in order. */
export class Slots {
  readonly size: number;
  #used = 0;
  readonly #waiters = new Set<Waiter>();

  constructor(size: number) {
    this.size = size;
  }

  get used(): number {
    return this.#used;
  }

  get waiting(): number {
    return this.#waiters.size;
  }

  /** Takes slots only if they are free now. */
  tryTake(weight = 1): boolean {
    if (this.#waiters.size > 0 || !this.#fits(weight)) return false;
    this.#used += weight;
    return true;
  }

  /** Waits for slots. False if `timeoutMs` passed first. */
  take(weight = 1, timeoutMs?: number): Promise<boolean> {
    if (this.tryTake(weight)) return Promise.resolve(true);
    return new Promise((resolve) => {
      const timer = timeoutMs === undefined ? undefined : setTimeout(() => {
        this.#waiters.delete(waiter);
        resolve(false);
        this.give(0);
      }, timeoutMs);
      const waiter: Waiter = {
        weight,
        resolve(granted: boolean): void {
          clearTimeout(timer);
          resolve(granted);
        },
      };
      this.#waiters.add(waiter);
    });
  }

  /** Waits for slots, and holds them for as long as `work` runs. */
  async run<T>(weight: number, work: () => Promise<T>): Promise<T> {
    if (!this.tryTake(weight)) await this.take(weight);
    try {
      return await work();
    } finally {
      this.give(weight);
    }
  }

  give(weight = 1): void {
    this.#used -= weight;
    for (const waiter of this.#waiters) {
      if (!this.#fits(waiter.weight)) return;
      this.#waiters.delete(waiter);
      this.#used += waiter.weight;
      waiter.resolve(true);
    }
  }

  // What is heavier than the whole may still run, alone.
  #fits(weight: number): boolean {
    return this.#used === 0 || this.#used + weight <= this.size;
  }
}
