import { join } from "node:path";
import { type JetStreamManager, jetstreamManager } from "@nats-io/jetstream";
import { connect, type NatsConnection, type NodeConnectionOptions } from "@nats-io/transport-node";
import { Child } from "./child.ts";
import { eventually } from "./eventually.ts";
import { freePort } from "./ports.ts";
import { tempFolder, writeFile } from "./scratch.ts";
import { Server } from "./server.ts";
import { readStream, type StoredMessage } from "./streams.ts";

export interface NatsOptions {
  /** Added to the server's configuration file. */
  config?: string;
  /** Where JetStream keeps its data. */
  store?: string;
  /** What the harness's own client needs to get in. */
  client?: NodeConnectionOptions;
}

/** A nats-server with JetStream. It is read with a different client library from the one that hookjet uses. */
export class NatsServer extends Server {
  readonly port: number = freePort();
  readonly url: string = `nats://127.0.0.1:${this.port}`;
  /** Read at each start. */
  config: string;
  readonly store: string;
  readonly #client: NodeConnectionOptions | undefined;
  #connection: Promise<NatsConnection> | undefined;

  constructor(options: NatsOptions = {}) {
    super();
    this.config = options.config ?? "";
    this.store = options.store ?? tempFolder();
    this.#client = options.client;
  }

  /** The harness's connection, which lasts until the server stops. */
  async connection(): Promise<NatsConnection> {
    const open = await this.#connection?.catch(() => undefined);
    if (open && !open.isClosed()) return open;
    return await (this.#connection = connect({ servers: this.url, reconnect: false, ...this.#client }));
  }

  async manager(options: { timeout?: number } = {}): Promise<JetStreamManager> {
    return jetstreamManager(await this.connection(), { checkAPI: false, ...options });
  }

  /** What a consumer gets from the stream now, from its start. */
  async messages(stream = "WEBHOOKS"): Promise<StoredMessage[]> {
    return Array.fromAsync(readStream(await this.manager(), stream));
  }

  /** Waits until the stream holds at least `count` messages, and returns all that it holds. */
  async waitForMessages(count: number, stream = "WEBHOOKS"): Promise<StoredMessage[]> {
    await eventually(async () => (await (await this.manager()).streams.info(stream)).state.messages >= count);
    return this.messages(stream);
  }

  /** Counts publishes with a plain subscription, which also sees the copies that JetStream drops. */
  async countPublishes(subject = "webhooks.>"): Promise<() => Promise<number>> {
    const connection = await this.connection();
    const subscription = connection.subscribe(subject, { callback: (): void => {} });
    await connection.flush();
    return async () => {
      await connection.flush();
      return subscription.getReceived();
    };
  }

  override async stop(): Promise<number> {
    const code = await super.stop();
    await this.#disconnect();
    return code;
  }

  override async kill(): Promise<void> {
    await super.kill();
    await this.#disconnect();
  }

  protected spawn(): Child {
    const config = writeFile(
      join(tempFolder(), "nats.conf"),
      `listen: "127.0.0.1:${this.port}"\njetstream { store_dir: ${
        JSON.stringify(this.store)
      } }\n${this.config}\n`,
    );
    return new Child(["nats-server", "--config", config]);
  }

  protected isReady(): boolean {
    return this.child.stderr.includes("Server is ready");
  }

  async #disconnect(): Promise<void> {
    await this.#connection?.then((connection) => connection.close(), () => {});
  }
}

export function startNats(options: NatsOptions = {}): Promise<NatsServer> {
  return new NatsServer(options).start();
}

export interface NatsCluster extends AsyncDisposable {
  nodes: NatsServer[];
  /** Every node, as NATS_URL takes them. */
  url: string;
  /** The node that leads the stream now. */
  leader(stream?: string): Promise<NatsServer>;
}

/** Resolves once the cluster can place a stream on every node. */
export async function startNatsCluster(size = 3): Promise<NatsCluster> {
  const ports = Array.from({ length: size }, freePort);
  const routes = JSON.stringify(ports.map((port) => `nats://127.0.0.1:${port}`));
  const nodes = await Promise.all(ports.map((port, index) =>
    startNats({
      config:
        `server_name: node${index}\ncluster { name: test, listen: "127.0.0.1:${port}", routes: ${routes} }`,
    })
  ));
  const manager = (): Promise<JetStreamManager> =>
    nodes.find((node) => node.isRunning)!.manager({ timeout: 1000 });
  await eventually(async () => (await manager()).streams.add({ name: "PROBE", num_replicas: size }));
  await eventually(async () => (await manager()).streams.delete("PROBE"));
  return {
    nodes,
    url: nodes.map(({ url }) => url).join(","),
    leader: (stream = "WEBHOOKS") =>
      eventually(async () => {
        const { cluster } = await (await manager()).streams.info(stream);
        return nodes.find((node, index) => node.isRunning && cluster?.leader === `node${index}`);
      }),
    [Symbol.asyncDispose]: async () => void await Promise.all(nodes.map((node) => node.kill())),
  };
}
