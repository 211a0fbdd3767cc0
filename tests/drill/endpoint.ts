import { freePort } from "../support/mod.ts";
import type { Checker } from "./checker.ts";
import { CANARY } from "./flows.ts";

/** The HTTP destination. It shows each request to the checker and keeps none. */
export class Endpoint implements AsyncDisposable {
  readonly port: number = freePort();
  /** How many copies of each canary have come. */
  readonly canaries = new Map<number, number>();
  readonly #checker: Checker;
  readonly #stop = new AbortController();
  readonly #server: Deno.HttpServer;
  #held = Promise.withResolvers<void>();

  constructor(checker: Checker) {
    this.#checker = checker;
    const options = {
      hostname: "127.0.0.1",
      port: this.port,
      signal: this.#stop.signal,
      onListen(): void {},
    };
    this.#server = Deno.serve(options, (request) => this.#take(request));
  }

  /** Answers the canaries' first copies. */
  release(): void {
    this.#held.resolve();
    this.#held = Promise.withResolvers();
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.release();
    this.#stop.abort();
    return this.#server.finished;
  }

  async #take(request: Request): Promise<Response> {
    const [, flow, destination] = new URL(request.url).pathname.split("/");
    const httpId = request.headers.get("webhook-id");
    // An instance can be killed in the middle of a request.
    const body = await request.bytes().catch(() => undefined);
    if (!body) return new Response(null, { status: 400 });
    const event = this.#checker.see({ flow, destination, body, httpId });
    if (flow === CANARY.name && event !== undefined) {
      const copies = (this.canaries.get(event) ?? 0) + 1;
      this.canaries.set(event, copies);
      if (copies === 1) await this.#held.promise;
    }
    return new Response(null, { status: 204 });
  }
}
