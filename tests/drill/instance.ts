import type { Gateway } from "../support/mod.ts";

const BUG = /^.*"msg":"[^"]*(?:bug|unhandled rejection)".*$/m;

/** One hookjet, and what a load balancer and a supervisor would know of it. */
export class Instance {
  readonly gateway: Gateway;
  /** Whether new requests go to it. */
  inService = true;
  /** Rises at each freeze, so that a request can tell whether it lived through one. */
  freezes = 0;
  readonly #problems: string[];

  constructor(gateway: Gateway, problems: string[]) {
    this.gateway = gateway;
    this.#problems = problems;
  }

  async whileFrozen(work: () => Promise<unknown>): Promise<void> {
    this.inService = false;
    this.freezes++;
    this.gateway.pause();
    await work();
    this.gateway.resume();
    this.inService = true;
  }

  /** Requests keep coming until the process has gone. */
  async restart(how: "kill" | "terminate"): Promise<void> {
    this.examine();
    const code = await (how === "kill" ? this.gateway.kill() : this.gateway.stop());
    if (code) this.#problems.push(`an instance exited with ${code} on SIGTERM`);
    this.inService = false;
    await this.gateway.start();
    this.inService = true;
  }

  /** Notes it if the present process has died by itself, or has logged a bug. */
  examine(): void {
    const { isRunning, stderr } = this.gateway.child;
    const bug = BUG.exec(stderr);
    if (bug) this.#problems.push(`an instance logged a bug: ${bug[0]}`);
    if (!isRunning) this.#problems.push(`an instance died: ${stderr.slice(-1000)}`);
  }
}
