// deno-lint-ignore-file no-explicit-any -- hookjet's JSON is what the tests are there to check.
import { join, resolve } from "node:path";
import process from "node:process";
import { Child, type Env, type Result, run } from "./child.ts";
import type { Database } from "./database.ts";
import { eventually } from "./eventually.ts";
import { hookdeck, type HookdeckOptions, SECRET } from "./hookdeck.ts";
import { type NatsServer, startNats } from "./nats.ts";
import { createDatabase } from "./postgres.ts";
import { startProxy, type TcpProxy } from "./proxy.ts";
import { ROOT, tempFolder } from "./scratch.ts";
import { Server } from "./server.ts";

/** The program under test. */
export const HOOKJET: string = resolve(process.env.HOOKJET_BIN || join(ROOT, "scripts/hookjet"));
/** The example flow: Hookdeck to the subject webhooks.orders of the stream WEBHOOKS. */
export const ORDERS_FLOW: string = Deno.readTextFileSync(join(ROOT, "flows/orders.yaml"));

const REQUEST_TIMEOUT_MS = 60_000;

export interface GatewayOptions {
  /** YAML by flow name. Default: `orders`. */
  flows?: Record<string, string>;
  /** Other files, by their path from the flows folder. */
  files?: Record<string, string | Uint8Array>;
  env?: Env;
  /** Without these the gateway makes its own, and disposes of them with itself. */
  database?: Database;
  nats?: NatsServer;
  /** False: started means listening, for a gateway that is not expected to become ready. */
  ready?: boolean;
  program?: string;
}

export interface Reply {
  status: number;
  headers: Headers;
  retryAfter: string | null;
  text: string;
  /** Undefined unless the reply is JSON, as are the three fields of it that follow. */
  json: any;
  outcome: string;
  id: string;
  message: string;
}

export type LogLine = { level: string; msg: string; [field: string]: any };

/** A real `hookjet serve`. Its ports change at each start, unless `env` fixes them. */
export class Gateway extends Server {
  readonly database: Database;
  readonly nats: NatsServer;
  /** Its working directory, which holds flows/. */
  readonly folder: string;
  /** Read at each start and by each command. */
  readonly env: Env;
  url = "";
  adminUrl = "";
  readonly #options: GatewayOptions;
  readonly #program: string;
  readonly #owned: AsyncDisposable | undefined;

  constructor(options: GatewayOptions & { database: Database; nats: NatsServer }, owned?: AsyncDisposable) {
    super();
    const { flows = { orders: ORDERS_FLOW }, files = {} } = options;
    this.#options = options;
    this.#program = options.program ?? HOOKJET;
    this.#owned = owned;
    this.database = options.database;
    this.nats = options.nats;
    this.folder = tempFolder(Object.fromEntries([
      ...Object.entries(flows).map(([name, yaml]) => [`flows/${name}.yaml`, yaml]),
      ...Object.entries(files).map(([path, content]) => [`flows/${path}`, content]),
    ]));
    this.env = {
      DATABASE_URL: this.database.url,
      NATS_URL: this.nats.url,
      HOOKJET_ENV_FILE: "/dev/null",
      HOOKJET_LISTEN: "127.0.0.1:0",
      HOOKJET_ADMIN_LISTEN: "127.0.0.1:0",
      HOOKDECK_SIGNING_SECRET: SECRET,
      ...options.env,
    };
  }

  /** Starts another instance with the same ledger, broker, flows and settings, but for `changes`. */
  another(changes: GatewayOptions = {}): Promise<Gateway> {
    const { database, nats } = this;
    const env = { ...this.#options.env, ...changes.env };
    return startGateway({ ...this.#options, database, nats, ...changes, env });
  }

  /** Sends a signed Hookdeck delivery to a flow. */
  deliver(options: HookdeckOptions & { flow?: string } = {}): Promise<Reply> {
    return this.request(`/hooks/${options.flow ?? "orders"}`, hookdeck(options));
  }

  request(path: string, init?: RequestInit): Promise<Reply> {
    return request(this.url + path, init);
  }

  admin(path: string, init?: RequestInit): Promise<Reply> {
    return request(this.adminUrl + path, init);
  }

  async waitUntilReady(): Promise<void> {
    await this.child.until(async () => (await this.request("/readyz")).status === 200);
  }

  /** Runs a command with this gateway's flows and settings, whether or not it is serving. */
  cli(...args: string[]): Promise<Result> {
    const listening = this.isRunning &&
      { HOOKJET_LISTEN: new URL(this.url).host, HOOKJET_ADMIN_LISTEN: new URL(this.adminUrl).host };
    return run([this.#program, ...args], { cwd: this.folder, env: { ...this.env, ...listening } });
  }

  /** Runs a command that must succeed, with --json, and returns the objects that it printed. */
  async json(...args: string[]): Promise<any[]> {
    const { code, stdout, stderr } = await this.cli(...args, "--json");
    if (code !== 0) throw new Error(`hookjet ${args.join(" ")} exited with ${code}:\n${stdout}${stderr}`);
    return stdout.split(/^(?=\{)/m).filter((text) => text.trim()).map((text) => JSON.parse(text));
  }

  async show(id: string): Promise<any> {
    return (await this.json("show", id))[0];
  }

  /** Waits until the ledger has the event in `state`. `id` is hookjet's or the sender's. */
  async waitForState(id: string, state: string): Promise<void> {
    const { sql } = this.database;
    await eventually(async () => {
      const rows = await sql`select state from hookjet.events where ${id} in (id::text, sender_id)`;
      if (rows.some((row) => row.state === state)) return true;
      throw new Error(
        `${id} is ${rows.map((row) => row.state).join(", ") || "not in the ledger"}, not ${state}`,
      );
    });
  }

  /** What the latest process has logged. */
  get logs(): LogLine[] {
    const lines = this.child.stderr.split("\n").slice(0, -1);
    return lines.filter((line) => line.startsWith("{")).map((line) => JSON.parse(line));
  }

  waitForLog(msg: string | RegExp): Promise<LogLine> {
    return eventually(() =>
      this.logs.find((line) => typeof msg === "string" ? line.msg === msg : msg.test(line.msg))
    );
  }

  override async [Symbol.asyncDispose](): Promise<void> {
    await this.kill();
    await this.#owned?.[Symbol.asyncDispose]();
  }

  protected spawn(): Child {
    return new Child([this.#program, "serve"], { cwd: this.folder, env: this.env });
  }

  protected async isReady(): Promise<boolean> {
    const listening = this.logs.filter(({ msg }) => msg === "listening");
    const [ingress, admin] = ["ingress", "admin"].map((name) =>
      listening.find((line) => line.listener === name)
    );
    if (!ingress || !admin) return false;
    this.url = `http://${ingress.address}`;
    this.adminUrl = `http://${admin.address}`;
    return this.#options.ready === false || (await this.admin("/readyz")).status === 200;
  }
}

/** A gateway that is not serving yet, for running commands or for starting later. */
export async function createGateway(options: GatewayOptions = {}): Promise<Gateway> {
  await using owned = new AsyncDisposableStack();
  const nats = options.nats ?? owned.use(await startNats());
  const database = options.database ?? owned.use(await createDatabase());
  return new Gateway({ ...options, database, nats }, owned.move());
}

export async function startGateway(options: GatewayOptions = {}): Promise<Gateway> {
  return startOrDispose(await createGateway(options));
}

/** A gateway that reaches one of its two servers through `proxy`. `another()` of it connects directly. */
export async function startProxiedGateway(
  server: "nats" | "postgres",
  options: GatewayOptions = {},
): Promise<Gateway & { proxy: TcpProxy }> {
  await using owned = new AsyncDisposableStack();
  const nats = options.nats ?? owned.use(await startNats());
  const database = options.database ?? owned.use(await createDatabase());
  const proxy = owned.use(await startProxy(server === "nats" ? nats : database));
  const gateway = new Gateway({ ...options, database, nats }, owned.move());
  if (server === "nats") gateway.env.NATS_URL = `nats://127.0.0.1:${proxy.port}`;
  else gateway.env.DATABASE_URL = database.urlThrough(proxy);
  return Object.assign(await startOrDispose(gateway), { proxy });
}

function startOrDispose(gateway: Gateway): Promise<Gateway> {
  return gateway.start().catch(async (error) => {
    await gateway[Symbol.asyncDispose]();
    throw error;
  });
}

/** `fetch`, with the whole reply read. */
export async function request(url: string, init: RequestInit = {}): Promise<Reply> {
  const response = await fetch(url, { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS), ...init });
  const { status, headers } = response;
  const text = await response.text();
  const json = text && headers.get("content-type")?.includes("json") ? JSON.parse(text) : undefined;
  const { outcome, id, message } = json ?? {};
  return { status, headers, retryAfter: headers.get("retry-after"), text, json, outcome, id, message };
}
