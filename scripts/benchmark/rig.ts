import { join } from "node:path";
import { stringify } from "yaml";
import {
  createGateway,
  Database,
  type Env,
  type Gateway,
  HOOKJET,
  mustRun,
  type Postgres,
  ROOT,
  startNats,
  startProxy,
  tempFolder,
} from "../../tests/support/mod.ts";
import { secretFor, sourceFor } from "./requests.ts";

export type Program = "hookjet" | "hookjet on Bun" | "relay" | "plain";

export interface Setup {
  program?: Program;
  provider: string;
  /** Keys of the flow, over one with a single JetStream destination. */
  flow?: object;
  files?: Record<string, string>;
  env?: Env;
  /** Added to each round trip to Postgres and to NATS. */
  delayMs?: number;
  /** A ledger to use instead of an empty one. */
  database?: Database;
}

export function toJetStream(name: string, more: object = {}): object {
  return { name, jetstream: { stream: "BENCH", subject: `bench.${name}`, create: true }, ...more };
}

let bunBinary: Promise<string> | undefined;

async function buildOnBun(): Promise<string> {
  const path = join(tempFolder(), "hookjet");
  await mustRun([join(ROOT, "scripts/build"), "bun", path]);
  return path;
}

function pathOf(program: Program): string | Promise<string> {
  if (program === "hookjet on Bun") return bunBinary ??= buildOnBun();
  return program === "hookjet" ? HOOKJET : join(import.meta.dirname!, "baseline");
}

/** A program that is not started yet, with a new ledger and a new nats-server. `stack` removes them all. */
export async function createRig(
  postgres: Postgres,
  setup: Setup,
  stack: AsyncDisposableStack,
): Promise<Gateway> {
  const { program = "hookjet", provider, delayMs } = setup;
  const store = tempFolder();
  stack.defer(() => Deno.remove(store, { recursive: true }));
  const nats = stack.use(await startNats({ store, config: "max_payload: 8MB" }));
  const database = setup.database ?? await temporaryDatabase(postgres, stack);
  const env: Env = { BASELINE: program, BENCH_SECRET: secretFor(provider), ...setup.env };
  if (delayMs) {
    const [toPostgres, toNats] = [stack.use(await startProxy(postgres)), stack.use(await startProxy(nats))];
    toPostgres.delayMs = toNats.delayMs = delayMs / 2;
    env.DATABASE_URL = database.urlThrough(toPostgres);
    env.NATS_URL = `nats://127.0.0.1:${toNats.port}`;
  }
  const flows = {
    bench: stringify({ source: sourceFor(provider), deliver: [toJetStream("one")], ...setup.flow }),
  };
  return stack.use(
    await createGateway({ program: await pathOf(program), flows, files: setup.files, env, database, nats }),
  );
}

/** Dropping it also ends its writes, so that they do not slow the next run. */
export async function temporaryDatabase(postgres: Postgres, stack: AsyncDisposableStack): Promise<Database> {
  const database = await postgres.createDatabase();
  stack.defer(async () => {
    await database[Symbol.asyncDispose]();
    await using admin = new Database(postgres.url());
    await admin.sql.unsafe(`drop database ${new URL(database.url).pathname.slice(1)} with (force)`);
  });
  return database;
}

export async function streamCount(gateway: Gateway): Promise<number> {
  return (await (await gateway.nats.manager()).streams.info("BENCH")).state.messages;
}
