import { setTimeout as sleep } from "node:timers/promises";
import { eventually, type NatsServer, type ProxyMode, type Server } from "../support/mod.ts";
import { DOOMED_STREAM, STREAM } from "./flows.ts";
import { whileFull } from "./fullness.ts";
import type { Instance } from "./instance.ts";
import type { Senders } from "./senders.ts";
import type { Stage } from "./stage.ts";
import { freezeUntilTakeover } from "./takeover.ts";

/** One fault's turn. */
export interface Turn {
  stage: Stage;
  senders: Senders;
  /** The victims, for the faults that need one. */
  instance: Instance;
  node: NatsServer;
  holdMs: number;
  tookOver(ms: number): void;
}

export interface Fault {
  /** Faults that overlap have different targets. */
  target: "instance" | "nats" | "postgres" | "nats link" | "postgres link" | "endpoint" | "senders";
  only?: "cluster" | "single";
  /** It is sometimes held for longer than hookjet's timeouts. */
  lingers?: true;
  /** It always takes long, so it comes half as often. */
  slow?: true;
  /** Resolves once hookjet has all that it needs again. */
  run(turn: Turn): Promise<unknown>;
}

const TABLE = {
  instance_kill: { target: "instance", run: ({ instance }) => instance.restart("kill") },
  instance_term: { target: "instance", run: ({ instance }) => instance.restart("terminate") },
  instance_pause: {
    target: "instance",
    lingers: true,
    run: ({ instance, holdMs }) => instance.whileFrozen(() => sleep(holdMs)),
  },
  instance_freeze: {
    target: "instance",
    slow: true,
    run: async (turn) => turn.tookOver(await freezeUntilTakeover(turn.stage, turn.senders, turn.instance)),
  },

  nats_kill: {
    target: "nats",
    run: ({ stage, node, holdMs }) => crash(node, holdMs).then(() => streamHasLeader(stage)),
  },
  nats_pause: {
    target: "nats",
    lingers: true,
    run: ({ stage, node, holdMs }) => pause(node, holdMs).then(() => streamHasLeader(stage)),
  },
  // A replica of nats-server 2.9.10 that restarts applies a limit that was lifted, and drops messages to meet it.
  nats_full: {
    target: "nats",
    only: "single",
    run: ({ stage, holdMs }) => whileFull(stage, () => sleep(holdMs)),
  },
  stream_delete: { target: "nats", run: ({ stage }) => stage.jetstream(deleteDoomed) },
  leader_loss: { target: "nats", only: "cluster", run: loseLeader },
  replay: { target: "nats", only: "single", run: raceReplay },

  postgres_crash: { target: "postgres", run: ({ stage, holdMs }) => crash(stage.postgres, holdMs) },
  postgres_pause: {
    target: "postgres",
    lingers: true,
    run: ({ stage, holdMs }) => pause(stage.postgres, holdMs),
  },
  postgres_terminate: {
    target: "postgres",
    run: ({ stage }) => eventually(() => stage.database.terminateBackends()),
  },

  postgres_silent: { target: "postgres link", lingers: true, run: badLink("postgres", "silent") },
  postgres_replies_dropped: { target: "postgres link", run: badLink("postgres", "drop_replies") },
  nats_silent: { target: "nats link", only: "single", lingers: true, run: badLink("nats", "silent") },
  nats_acks_dropped: { target: "nats link", only: "single", run: badLink("nats", "drop_replies") },
  http_replies_dropped: { target: "endpoint", lingers: true, run: badLink("endpoint", "drop_replies") },
  sender_replies_dropped: { target: "senders", run: troubledSenders("lose replies") },
  sender_hangups: { target: "senders", run: troubledSenders("hang up") },
} satisfies Record<string, Fault>;

export type FaultKind = keyof typeof TABLE;
export const FAULTS: Readonly<Record<FaultKind, Fault>> = TABLE;
export const FAULT_KINDS = Object.keys(TABLE) as FaultKind[];

async function crash(server: Server, holdMs: number): Promise<void> {
  await server.kill();
  await sleep(holdMs);
  await server.start();
}

async function pause(server: Server, holdMs: number): Promise<void> {
  server.pause();
  await sleep(holdMs);
  server.resume();
}

function badLink(name: keyof Stage["proxies"], mode: ProxyMode): Fault["run"] {
  return async function run({ stage, holdMs }): Promise<void> {
    stage.proxies[name].mode = mode;
    await sleep(holdMs);
    stage.proxies[name].heal();
  };
}

function troubledSenders(trouble: Senders["trouble"]): Fault["run"] {
  return async function run({ senders, holdMs }): Promise<void> {
    senders.trouble = trouble;
    await sleep(holdMs);
    senders.trouble = undefined;
  };
}

async function deleteDoomed({ streams }: Awaited<ReturnType<NatsServer["manager"]>>): Promise<void> {
  await streams.delete(DOOMED_STREAM);
}

async function streamHasLeader({ cluster }: Stage): Promise<void> {
  await cluster?.leader(STREAM);
}

/** The node stays down, so that service has to resume on the other two. `mendCluster` brings it back. */
async function loseLeader({ stage }: Turn): Promise<void> {
  await (await stage.cluster!.leader(STREAM)).kill();
  await streamHasLeader(stage);
}

/** Restores every replica, since losing a second one would be more than three can promise to survive. */
export async function mendCluster(stage: Stage): Promise<void> {
  if (!stage.cluster) return;
  for (const node of stage.nodes) if (!node.isRunning) await node.start();
  await stage.jetstream(async ({ streams }) => {
    const { cluster } = await streams.info(STREAM);
    if (!cluster?.replicas?.every(({ current }) => current)) throw new Error("A replica is behind");
  });
}

/** A full stream builds a backlog. When it clears, the replay, the retry loop and the senders all go for that. */
async function raceReplay({ stage, holdMs }: Turn): Promise<void> {
  const { gateway } = stage.instances[0]!;
  let replay: ReturnType<typeof gateway.cli> | undefined;
  await whileFull(stage, async () => {
    await sleep(holdMs);
    replay = gateway.cli("replay", "--state", "retrying", "--yes");
    await sleep(500);
  });
  // 1 says that some events could not be delivered, which another fault can cause.
  const { code, stderr } = await replay!;
  if (code > 1) stage.problems.push(`replay exited with ${code}: ${stderr.slice(-500)}`);
}
