// The only file that knows whether it runs on Deno or on Bun.

export interface Address {
  hostname: string;
  port: number;
}

export interface Listener {
  address: string;
  /** Stops accepting connections, and resolves when those that are open have been answered. */
  close(): Promise<void>;
}

type Handler = (request: Request) => Response | Promise<Response>;
type Tls = { cert: string; key: string };

interface BunRuntime {
  version: string;
  serve(
    options: Address & { fetch: Handler; tls?: Tls; idleTimeout: number; maxRequestBodySize: number },
  ): Address & { stop(): Promise<void> };
}

const bun = (globalThis as { Bun?: BunRuntime }).Bun;

export const RUNTIME: string = bun ? `Bun ${bun.version}` : `Deno ${Deno.version.deno}`;

export function formatAddress({ hostname, port }: Address): string {
  return `${hostname.includes(":") ? `[${hostname}]` : hostname}:${port}`;
}

export function listen(address: Address, handler: Handler, tls?: Tls): Listener {
  if (bun) {
    // Bun's own limits are lifted so that hookjet's apply, with their outcomes and messages.
    const limits = { idleTimeout: 75, maxRequestBodySize: Number.MAX_SAFE_INTEGER };
    const server = bun.serve({ ...address, ...limits, tls, fetch: handler });
    return { address: formatAddress({ ...address, port: server.port }), close: () => server.stop() };
  }
  const server = Deno.serve({ ...address, ...tls, tcpBacklog: 4096, onListen(): void {} }, handler);
  return { address: formatAddress({ ...address, port: server.addr.port }), close: () => server.shutdown() };
}
