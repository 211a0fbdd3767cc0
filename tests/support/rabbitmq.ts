import { existsSync } from "node:fs";
import { join } from "node:path";
import { Child } from "./child.ts";
import { freePort } from "./ports.ts";
import { tempFolder } from "./scratch.ts";
import { Server } from "./server.ts";

// The one on Debian's PATH is a wrapper that insists on the system's own user and folders.
const DEBIAN_PROGRAM = "/usr/lib/rabbitmq/bin/rabbitmq-server";

/** It takes several seconds to start, so share one between the tests of a file where they allow it. */
export class RabbitMq extends Server {
  readonly port: number = freePort();
  readonly url: string = `amqp://guest:guest@127.0.0.1:${this.port}`;
  readonly #distributionPort = freePort();
  readonly #epmdPort = freePort();
  readonly #folder: string;
  #epmd: Child | undefined;

  /** `config` is added to rabbitmq.conf. */
  constructor({ config = "" }: { config?: string } = {}) {
    super();
    this.#folder = tempFolder({
      "rabbitmq.conf": `listeners.tcp.1 = 127.0.0.1:${this.port}\n${config}\n`,
      "rabbitmq-env.conf": "",
      "enabled_plugins": "[].\n",
    });
  }

  override async [Symbol.asyncDispose](): Promise<void> {
    await this.kill();
    await this.#epmd?.kill();
  }

  protected spawn(): Child {
    const folder = this.#folder;
    const epmd = { ERL_EPMD_ADDRESS: "127.0.0.1", ERL_EPMD_PORT: String(this.#epmdPort) };
    // Left to itself, Erlang starts this name server as a daemon that outlives it.
    this.#epmd ??= new Child(["epmd"], { env: epmd });
    return new Child([existsSync(DEBIAN_PROGRAM) ? DEBIAN_PROGRAM : "rabbitmq-server"], {
      env: {
        ...epmd,
        HOME: folder,
        LANG: "C.UTF-8",
        // Makes the start script exec the server, so that signals and the exit code are the server's own.
        RUNNING_UNDER_SYSTEMD: "true",
        RABBITMQ_NODENAME: `rabbit${this.port}@localhost`,
        RABBITMQ_DIST_PORT: String(this.#distributionPort),
        RABBITMQ_CONF_ENV_FILE: join(folder, "rabbitmq-env.conf"),
        RABBITMQ_CONFIG_FILE: join(folder, "rabbitmq.conf"),
        RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, "enabled_plugins"),
        RABBITMQ_MNESIA_BASE: join(folder, "data"),
        RABBITMQ_LOG_BASE: folder,
        RABBITMQ_LOGS: "-",
        // Idle schedulers would otherwise spin, and take the cores from the other tests.
        RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS:
          "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
      },
    });
  }

  protected isReady(): boolean {
    return this.child.stdout.includes("Server startup complete");
  }
}

export function startRabbitMq(options: { config?: string } = {}): Promise<RabbitMq> {
  return new RabbitMq(options).start();
}
