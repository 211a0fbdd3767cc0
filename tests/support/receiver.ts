import { eventually } from "./eventually.ts";
import { freePort } from "./ports.ts";

export interface Received {
  method: string;
  /** With the query. */
  path: string;
  /** By lower-case name. */
  headers: Record<string, string>;
  body: Uint8Array;
  text: string;
}

/** `"hang"` never answers. */
export type Responder = (request: Received) => Response | "hang" | Promise<Response | "hang">;

/** An HTTP server that records every request before it answers. */
export class Receiver implements AsyncDisposable {
  readonly port: number = freePort();
  readonly url: string = `http://127.0.0.1:${this.port}`;
  readonly requests: Received[] = [];
  /** May be replaced at any time. */
  respond: Responder;
  #running: { server: Deno.HttpServer; abort: AbortController } | undefined;

  constructor(respond: Responder) {
    this.respond = respond;
  }

  start(): this {
    const abort = new AbortController();
    const stopped = new Promise<Response>((resolve) =>
      abort.signal.addEventListener("abort", () => resolve(new Response(null, { status: 503 })))
    );
    const options = { hostname: "127.0.0.1", port: this.port, signal: abort.signal, onListen(): void {} };
    const server = Deno.serve(options, (request) => Promise.race([this.#handle(request), stopped]));
    this.#running = { server, abort };
    return this;
  }

  /** Refuses connections until `start`. */
  async stop(): Promise<void> {
    const running = this.#running;
    this.#running = undefined;
    running?.abort.abort();
    await running?.server.finished;
  }

  /** Waits for at least `count` requests, and returns all so far. */
  async waitForRequests(count: number): Promise<Received[]> {
    await eventually(() => this.requests.length >= count);
    return this.requests;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  async #handle(request: Request): Promise<Response> {
    const { pathname, search } = new URL(request.url);
    const { method } = request;
    const headers = Object.fromEntries(request.headers);
    const body = await request.bytes();
    const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(body);
    const received = { method, path: pathname + search, headers, body, text };
    this.requests.push(received);
    const response = await this.respond(received);
    return response === "hang" ? new Promise(() => {}) : response;
  }
}

export function startReceiver(respond: Responder = () => new Response("ok")): Receiver {
  return new Receiver(respond).start();
}
