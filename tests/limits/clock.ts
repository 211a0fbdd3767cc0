import { setDeadline } from "../../src/core/deadlines.ts";

/** Stops `performance.now()`, so that a test can stand exactly on a deadline. */
export class StoppedClock implements Disposable {
  #now = Math.ceil(performance.now());
  readonly #real = performance.now;

  constructor() {
    performance.now = () => this.#now;
  }

  /** Resolves once every deadline up to the new time has been acted on. */
  async advance(ms: number): Promise<void> {
    this.#now += ms;
    await new Promise<void>((resolve) => setDeadline(this.#now, resolve));
    await new Promise((resolve) => setTimeout(resolve));
  }

  [Symbol.dispose](): void {
    performance.now = this.#real;
  }
}
