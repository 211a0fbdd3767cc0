import type { Child } from "./child.ts";

/** A program that can be stopped, crashed and frozen, then started again with the same port and data. */
export abstract class Server implements AsyncDisposable {
  protected readonly stopSignal: Deno.Signal = "SIGTERM";
  #child: Child | undefined;

  protected abstract spawn(): Child;
  protected abstract isReady(): boolean | Promise<boolean>;

  /** The latest process, running or not. */
  get child(): Child {
    if (!this.#child) throw new Error(`${this.constructor.name} has not been started`);
    return this.#child;
  }

  get isRunning(): boolean {
    return this.#child?.isRunning ?? false;
  }

  async start(): Promise<this> {
    if (this.isRunning) throw new Error(`${this.constructor.name} is already running`);
    const child = this.#child = this.spawn();
    await child.until(() => this.isReady()).catch(async (error) => {
      await child.kill();
      throw error;
    });
    return this;
  }

  /** Shuts down in good order, and resolves with the exit code. */
  async stop(): Promise<number> {
    this.child.signal(this.stopSignal);
    return (await this.child.result()).code;
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  /** A crash. */
  async kill(): Promise<void> {
    await this.#child?.kill();
  }

  /** Freezes it with its connections open. */
  pause(): void {
    this.signal("SIGSTOP");
  }

  resume(): void {
    this.signal("SIGCONT");
  }

  signal(signal: Deno.Signal): void {
    this.child.signal(signal);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.kill();
  }
}
