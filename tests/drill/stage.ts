import type { JetStreamManager } from "@nats-io/jetstream";
import {
  type Database,
  type Env,
  eventually,
  freePort,
  type NatsCluster,
  type NatsServer,
  type Postgres,
  startGateway,
  startNats,
  startNatsCluster,
  startPostgres,
  startProxy,
  type TcpProxy,
} from "../support/mod.ts";
import { Checker } from "./checker.ts";
import { Endpoint } from "./endpoint.ts";
import { CANARY, flowFiles } from "./flows.ts";
import { Instance } from "./instance.ts";
import { SenderRecord } from "./record.ts";

export interface StageOptions {
  duplicateWindowMs: number;
  /** Three NATS nodes and three replicas, in place of one. */
  cluster?: boolean;
  /** Another program to run in hookjet's place. */
  program?: string;
}

/** Everything that one drill runs, all on loopback and all its own. */
export interface Stage extends AsyncDisposable {
  record: SenderRecord;
  checker: Checker;
  /** What went wrong, beyond what the checker counts. */
  problems: string[];
  postgres: Postgres;
  database: Database;
  nodes: NatsServer[];
  cluster: NatsCluster | undefined;
  endpoint: Endpoint;
  /** The second instance reaches Postgres and a lone NATS through these, and both reach the endpoint. */
  proxies: Record<"postgres" | "nats" | "endpoint", TcpProxy>;
  instances: Instance[];
  /** Calls the JetStream API until it answers. */
  jetstream<T>(call: (manager: JetStreamManager) => Promise<T>): Promise<T>;
}

export async function startStage({ duplicateWindowMs, program, ...options }: StageOptions): Promise<Stage> {
  await using stack = new AsyncDisposableStack();
  const record = new SenderRecord();
  const checker = new Checker(record);
  const problems: string[] = [];

  const postgres = stack.use(await startPostgres({ durable: true }));
  const database = stack.use(await postgres.createDatabase());
  const cluster = stack.use(options.cluster ? await startNatsCluster() : undefined);
  const nodes = cluster?.nodes ?? [stack.use(await startNats())];
  const nats = nodes[0]!;
  const endpoint = stack.use(new Endpoint(checker));
  const proxies = {
    postgres: stack.use(await startProxy(postgres)),
    nats: stack.use(await startProxy(nats)),
    endpoint: stack.use(await startProxy(endpoint)),
  };

  const flows = flowFiles({
    replicas: nodes.length,
    duplicateWindowMs,
    endpointPort: (flow) => flow === CANARY ? endpoint.port : proxies.endpoint.port,
  });
  const routes: Env[] = [
    { NATS_URL: cluster?.url ?? nats.url },
    {
      // A cluster tells its clients every node's address, so they would go round a proxy.
      NATS_URL: cluster?.url ?? `nats://127.0.0.1:${proxies.nats.port}`,
      DATABASE_URL: database.urlThrough(proxies.postgres),
    },
  ];
  const instances = await Promise.all(routes.map(async (route) => {
    const env = {
      ...route,
      HOOKJET_LISTEN: `127.0.0.1:${freePort()}`,
      ENDPOINT_SECRET: `whsec_${btoa("the secret of the drill's endpoint")}`,
    };
    return new Instance(stack.use(await startGateway({ flows, env, database, nats, program })), problems);
  }));

  async function jetstream<T>(call: (manager: JetStreamManager) => Promise<T>): Promise<T> {
    const node = (): NatsServer => nodes.find(({ isRunning }) => isRunning)!;
    const [result] = await eventually(async () => [await call(await node().manager({ timeout: 2000 }))]);
    return result!;
  }

  const owned = stack.move();
  const parts = {
    record,
    checker,
    problems,
    postgres,
    database,
    nodes,
    cluster,
    endpoint,
    proxies,
    instances,
  };
  return { ...parts, jetstream, [Symbol.asyncDispose]: () => owned.disposeAsync() };
}
