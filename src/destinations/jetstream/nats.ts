import { connect, Events, type JetStreamManager, type NatsConnection } from "nats";
import { log, logRepeating } from "../../core/log.ts";
import { pause } from "../../core/loop.ts";
import { errorText } from "../../core/text.ts";
import { connectionOptions, type NatsSettings } from "./options.ts";
import { Publisher } from "./publisher.ts";
import "./sockets.ts";

const RECONNECT_MS = 250;
const API_TIMEOUT_MS = 3000;

export interface Link {
  connection: NatsConnection;
  manager: JetStreamManager;
  publisher: Publisher;
}

/** The process's one connection to NATS. Once started, it keeps trying for ever. */
export class Nats {
  /** Undefined while disconnected, so that a publish fails at once and is not buffered. */
  link: Link | undefined;
  /** Why the last try at connecting failed. It may name an address, so it is for operators only. */
  lastError: string | undefined;
  /** Called after each connect and reconnect. */
  onConnect: () => void = () => {};
  readonly #settings: NatsSettings;
  readonly #stop = new AbortController();
  #connection: NatsConnection | undefined;
  #firstTry: Promise<void> | undefined;

  constructor(settings: NatsSettings) {
    this.#settings = settings;
  }

  /** Resolves once the first try has succeeded or failed. */
  start(): Promise<void> {
    return this.#firstTry ??= new Promise((tried) => void this.#stayConnected(tried));
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await this.#connection?.close();
  }

  async #stayConnected(tried: () => void): Promise<void> {
    const { signal } = this.#stop;
    while (!signal.aborted) {
      try {
        const connection = this.#connection = await connect(connectionOptions(this.#settings));
        if (signal.aborted) return await connection.close();
        const manager = await connection.jetstreamManager({ checkAPI: false, timeout: API_TIMEOUT_MS });
        const link = { connection, manager, publisher: new Publisher(connection) };
        this.#up(link);
        tried();
        void this.#follow(link);
        const error = await connection.closed();
        this.#down(link);
        if (error) throw error;
      } catch (thrown) {
        const error = errorText(thrown);
        if (error !== this.lastError) log("warn", "cannot reach NATS; still trying", { error });
        this.lastError = error;
        tried();
      }
      await pause(RECONNECT_MS, signal);
    }
  }

  async #follow(link: Link): Promise<void> {
    for await (const { type, data, permissionContext } of link.connection.status()) {
      if (type === Events.Reconnect) this.#up(link);
      if (type === Events.Disconnect) {
        log("warn", "lost the connection to NATS");
        this.#down(link);
      }
      if (type === Events.Error) {
        logRepeating("nats error", "error", "NATS reported an error", { error: data, ...permissionContext });
      }
    }
  }

  #up(link: Link): void {
    this.link = link;
    this.lastError = undefined;
    log("info", "connected to NATS", { version: link.connection.info?.version });
    this.onConnect();
  }

  #down(link: Link): void {
    this.link = undefined;
    link.publisher.disconnected();
  }
}
