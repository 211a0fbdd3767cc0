// Senders that do more than one plain request.
import { setTimeout as sleep } from "node:timers/promises";
import { eventually } from "./eventually.ts";
import type { Gateway, Reply } from "./gateway.ts";
import type { HookdeckOptions } from "./hookdeck.ts";
import type { TcpProxy } from "./proxy.ts";

/**
 * Resolves once a delivery is claimed and its publish is stuck in the gateway's NATS proxy, where it stays for
 * a few seconds. With `drop_replies` the stream has the message; with `silent` it does not.
 */
export async function stallDelivery(
  gateway: Gateway & { proxy: TcpProxy },
  mode: "silent" | "drop_replies",
  options: HookdeckOptions & { id: string },
): Promise<{ reply: Promise<Reply> }> {
  const { proxy } = gateway;
  proxy.mode = mode;
  proxy.dropped = "";
  const reply = gateway.deliver(options);
  // A test that kills the gateway has no use for the reply.
  reply.catch(() => {});
  await eventually(() => proxy.dropped.includes(mode === "silent" ? options.id : '"seq":'));
  return { reply };
}

export interface Load {
  /** By the sender's event id. An Error is a request that got no reply. */
  results: Map<string, Reply | Error>;
  /** The ids that have had a 2xx. */
  acknowledged: string[];
  /** Waits for this many further 2xx replies. */
  waitForMore(count: number): Promise<void>;
  stop(): Promise<void>;
}

/** Senders that post new events one after another, and never retry. */
export function startLoad(
  gateway: Gateway,
  { senders = 8 }: { senders?: number } = {},
): Load & AsyncDisposable {
  const results = new Map<string, Reply | Error>();
  const acknowledged: string[] = [];
  let stopping = false;

  async function send(): Promise<void> {
    while (!stopping) {
      const id = `evt_${crypto.randomUUID()}`;
      const result = await gateway.deliver({ id }).catch((error: Error) => error);
      results.set(id, result);
      if ("status" in result && result.status < 300) acknowledged.push(id);
      // Refusals come back at once, and would otherwise take every core.
      else await sleep(20);
    }
  }

  const running = Promise.all(Array.from({ length: senders }, send));
  async function stop(): Promise<void> {
    stopping = true;
    await running;
  }
  async function waitForMore(count: number): Promise<void> {
    const wanted = acknowledged.length + count;
    await eventually(() => acknowledged.length >= wanted);
  }
  return { results, acknowledged, waitForMore, stop, [Symbol.asyncDispose]: stop };
}

/** An HTTP/1.1 request written by hand, for what `fetch` will not do: stop midway, or hang up. */
export class RawRequest implements Disposable {
  readonly #connection: Deno.TcpConn;

  private constructor(connection: Deno.TcpConn) {
    this.#connection = connection;
  }

  /** Sends the head of a POST. The body is the caller's to write, framing included. */
  static async open(url: string, headers: Record<string, string | number>): Promise<RawRequest> {
    const { host, hostname, port, pathname } = new URL(url);
    const request = new RawRequest(await Deno.connect({ hostname, port: Number(port) }));
    const lines = Object.entries({ host, ...headers }).map(([name, value]) => `${name}: ${value}\r\n`);
    await request.write(`POST ${pathname} HTTP/1.1\r\n${lines.join("")}\r\n`);
    return request;
  }

  async write(data: string | Uint8Array): Promise<void> {
    const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
    for (let at = 0; at < bytes.length;) at += await this.#connection.write(bytes.subarray(at));
  }

  /** The text of a reply that has a JSON body, from its status line on. */
  async reply(): Promise<string> {
    const buffer = new Uint8Array(4096);
    let text = "";
    while (!/\r\n\r\n.*\}/s.test(text)) {
      const count = await this.#connection.read(buffer);
      if (count === null) throw new Error(`The connection closed after: ${text}`);
      text += new TextDecoder().decode(buffer.subarray(0, count));
    }
    return text;
  }

  hangUp(): void {
    this.#connection.close();
  }

  [Symbol.dispose](): void {
    this.#connection[Symbol.dispose]();
  }
}
