import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { freePort } from "./ports.ts";

/**
 * `silent` swallows both directions, and passes on no hang-up. `drop_replies` does that to what the server
 * sends. `refuse` closes each new connection.
 */
export type ProxyMode = "pass" | "silent" | "drop_replies" | "refuse";

/** A TCP proxy on loopback, standing in for a bad network. */
export class TcpProxy implements AsyncDisposable {
  readonly port: number = freePort();
  mode: ProxyMode = "pass";
  /** Added in each direction. */
  delayMs = 0;
  /** What the proxy has swallowed, as Latin-1, so that a test can wait for a message to be lost. */
  dropped = "";
  /** How many it has been asked for, refused ones included. */
  connectionCount = 0;
  readonly #sockets = new Set<Socket>();
  readonly #server = createServer({ noDelay: true }, (client) => this.#accept(client));
  readonly #targetPort: number;

  constructor(target: { port: number }) {
    this.#targetPort = target.port;
  }

  async listen(): Promise<this> {
    await once(this.#server.listen(this.port, "127.0.0.1"), "listening");
    return this;
  }

  /** Closes the connections that are open. */
  cut(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Back to normal. It cuts first, since a connection that has lost bytes cannot go on. */
  heal(): void {
    this.cut();
    this.mode = "pass";
    this.delayMs = 0;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.cut();
    await once(this.#server.close(), "close");
  }

  #accept(client: Socket): void {
    this.connectionCount++;
    if (this.mode === "refuse") return void client.destroy();
    const server = connect({ host: "127.0.0.1", port: this.#targetPort, noDelay: true });
    this.#forward(client, server, () => this.mode === "silent");
    this.#forward(server, client, () => this.mode === "silent" || this.mode === "drop_replies");
  }

  #forward(from: Socket, to: Socket, isDropping: () => boolean): void {
    // A chain, so that bytes stay in order when the delay changes.
    let sent = Promise.resolve();
    const send = (action: () => void): void => {
      const due = this.delayMs > 0 && new Promise((resolve) => setTimeout(resolve, this.delayMs));
      sent = sent.then(() => due).then(action);
    };
    this.#sockets.add(from);
    from.on("error", () => {});
    from.on("data", (chunk) => {
      if (isDropping()) this.dropped = (this.dropped + chunk.toString("latin1")).slice(-1_000_000);
      else send(() => to.write(chunk));
    });
    from.on("close", () => {
      this.#sockets.delete(from);
      if (!isDropping()) send(() => to.end());
    });
  }
}

export function startProxy(target: { port: number }): Promise<TcpProxy> {
  return new TcpProxy(target).listen();
}
