import { join } from "node:path";
import { Child, giveToServer, SERVER_USER } from "./child.ts";
import type { Database } from "./database.ts";
import { freePort } from "./ports.ts";
import { tempFolder, writeFile } from "./scratch.ts";
import { Server } from "./server.ts";

type PoolMode = "session" | "transaction";

export class PgBouncer extends Server {
  readonly port: number = freePort();
  readonly url: string;
  readonly #config: string;

  constructor(database: Database, mode: PoolMode) {
    super();
    const { username, password } = new URL(database.url);
    const folder = tempFolder();
    const users = giveToServer(writeFile(join(folder, "users"), `"${username}" "${password}"\n`));
    this.url = database.urlThrough(this);
    this.#config = giveToServer(writeFile(
      join(folder, "pgbouncer.ini"),
      [
        "[databases]",
        `* = host=127.0.0.1 port=${database.port}`,
        "[pgbouncer]",
        "listen_addr = 127.0.0.1",
        `listen_port = ${this.port}`,
        "unix_socket_dir =",
        "auth_type = scram-sha-256",
        `auth_file = ${users}`,
        `pool_mode = ${mode}`,
      ].join("\n"),
    ));
  }

  protected spawn(): Child {
    return new Child(["pgbouncer", this.#config], { user: SERVER_USER });
  }

  protected isReady(): boolean {
    return this.child.stderr.includes("process up");
  }
}

export function startPgBouncer(database: Database, mode: PoolMode): Promise<PgBouncer> {
  return new PgBouncer(database, mode).start();
}
