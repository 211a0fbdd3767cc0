import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { Child, giveToServer, mustRun, SERVER_USER, signalIfThere } from "./child.ts";
import { Database } from "./database.ts";
import { freePort } from "./ports.ts";
import { tempFolder, writeFile } from "./scratch.ts";
import { Server } from "./server.ts";

export interface PostgresOptions {
  /** Keeps Postgres's own defaults, fsync among them. Otherwise it is tuned for tests. */
  durable?: boolean;
  settings?: Record<string, string | number>;
  /** Replaces pg_hba.conf. */
  hba?: string;
  /** Where the data lives. What is there already is used again. */
  folder?: string;
}

const DEBIAN_VERSIONS = "/usr/lib/postgresql";
const FOR_TESTS = { fsync: "off", full_page_writes: "off", shared_buffers: "32MB" };

/** The path of one of Postgres's programs: in HOOKJET_PG_BIN, else Debian's newest, else on PATH. */
export function postgresProgram(name: string): string {
  if (process.env.HOOKJET_PG_BIN) return join(Deno.realPathSync(process.env.HOOKJET_PG_BIN), name);
  const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS) : [];
  return versions.sort((a, b) => Number(b) - Number(a))
    .map((version) => join(DEBIAN_VERSIONS, version, "bin", name))
    .find((path) => existsSync(path)) ?? name;
}

export class Postgres extends Server {
  readonly port: number = freePort();
  readonly user = "hookjet";
  // "Fast" shutdown: SIGTERM would wait for every client to leave.
  protected override readonly stopSignal = "SIGINT";
  readonly #options: PostgresOptions;
  readonly #folder: string;
  readonly #data: string;
  #databaseCount = 0;

  constructor(options: PostgresOptions = {}) {
    super();
    this.#options = options;
    this.#folder = giveToServer(options.folder ?? tempFolder());
    this.#data = join(this.#folder, "data");
  }

  get password(): string {
    return Deno.readTextFileSync(join(this.#folder, "password"));
  }

  url(database = "postgres"): string {
    return `postgres://${this.user}:${this.password}@127.0.0.1:${this.port}/${database}`;
  }

  /** `clauses` go into CREATE DATABASE. */
  async createDatabase(clauses = ""): Promise<Database> {
    const name = `ledger_${++this.#databaseCount}`;
    await using admin = new Database(this.url());
    await admin.sql.unsafe(`create database ${name} ${clauses}`);
    return new Database(this.url(name));
  }

  override async start(): Promise<this> {
    if (!existsSync(this.#data)) {
      const password = giveToServer(writeFile(join(this.#folder, "password"), crypto.randomUUID()));
      // On SIGTERM, initdb removes what it has half made.
      await mustRun([
        postgresProgram("initdb"),
        ...["--pgdata", this.#data, "--username", this.user, "--pwfile", password, "--auth", "scram-sha-256"],
        ...["--encoding", "UTF8", "--no-locale", "--no-sync"],
      ], { user: SERVER_USER, killSignal: "SIGTERM" });
    }
    if (this.#options.hba) writeFile(join(this.#data, "pg_hba.conf"), this.#options.hba);
    return await super.start();
  }

  /** Reaches the backends too, which are each in a process group of their own. */
  override signal(signal: Deno.Signal): void {
    if (!this.isRunning) return;
    super.signal(signal);
    const { stdout } = new Deno.Command("pgrep", { args: ["-P", String(this.child.pid)] }).outputSync();
    for (const pid of new TextDecoder().decode(stdout).match(/\d+/g) ?? []) {
      signalIfThere(Number(pid), signal);
    }
  }

  override kill(): Promise<void> {
    this.resume();
    return super.kill();
  }

  protected spawn(): Child {
    const settings = {
      port: this.port,
      listen_addresses: "127.0.0.1",
      unix_socket_directories: "",
      ...this.#options.durable ? {} : FOR_TESTS,
      ...this.#options.settings,
    };
    const flags = Object.entries(settings).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
    // SIGQUIT writes nothing more, so the next start recovers as from a crash. SIGKILL would leak shared memory.
    return new Child([postgresProgram("postgres"), "-D", this.#data, ...flags], {
      user: SERVER_USER,
      killSignal: "SIGQUIT",
      env: { LC_ALL: "C" },
    });
  }

  protected isReady(): boolean {
    return this.child.stderr.includes("ready to accept connections");
  }
}

/** A server of one's own, for stopping or configuring. Otherwise `createDatabase` is cheaper. */
export function startPostgres(options: PostgresOptions = {}): Promise<Postgres> {
  return new Postgres(options).start();
}

let shared: Promise<Postgres> | undefined;

/** An empty database on the server that the tests of one file share. A script should use `startPostgres`. */
export async function createDatabase(clauses = ""): Promise<Database> {
  return (await (shared ??= startPostgres())).createDatabase(clauses);
}
