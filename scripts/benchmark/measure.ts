import { join } from "node:path";
import { eventually, type Gateway, mustRun, type Postgres } from "../../tests/support/mod.ts";
import { poolFor, type Traffic } from "./requests.ts";
import { createRig, type Setup, streamCount } from "./rig.ts";
import { cpuMicros, peakMegabytes } from "./usage.ts";

const WARM_UP_SECONDS = 2;

export interface Case extends Traffic, Setup {
  name: string;
  connections: number;
  /** Messages that each accepted event must leave at its destinations. Default 1. */
  copies?: number;
  /** Counts them, where they do not go to the stream. */
  delivered?(): Promise<number>;
}

export type Figures = Record<string, number>;

export interface Load {
  sent: number;
  seconds: number;
  answered: number;
  refused: number;
  broken: number;
  p50Ms: number;
  p99Ms: number;
}

/** Runs wrk for a whole number of seconds, the last part of which is left for the replies. */
export async function offerLoad(
  gateway: Gateway,
  traffic: Traffic & { connections: number },
  seconds: number,
  skip = 0,
): Promise<Load> {
  const graceSeconds = ["256 KB", "5 MB"].includes(traffic.size) || traffic.children ? 1.5 : 0.6;
  const output = await mustRun([
    "wrk",
    ...["-t1", `-c${traffic.connections}`, `-d${seconds + Math.floor(graceSeconds)}s`, "--timeout", "30s"],
    ...["-s", join(import.meta.dirname!, "load.lua"), gateway.url],
    ...["--", poolFor(traffic), String(seconds - graceSeconds % 1), String(skip)],
  ]);
  return JSON.parse(/RESULT (.*)/.exec(output)![1]!);
}

/** One run of a case, from a new process. Throws unless every accepted event reached its destinations. */
export async function measure(postgres: Postgres, one: Case, seconds: number): Promise<Figures> {
  poolFor(one);
  await using stack = new AsyncDisposableStack();
  const gateway = await (await createRig(postgres, one, stack)).start();
  const countDelivered = one.delivered ?? (() => streamCount(gateway));
  const already = await countDelivered();
  const pids = { app: gateway.child.pid, pg: postgres.child.pid, nats: gateway.nats.child.pid };

  const warmUp = await offerLoad(gateway, one, WARM_UP_SECONDS);
  const before = Object.values(pids).map(cpuMicros);
  const load = await offerLoad(gateway, one, seconds, warmUp.sent);
  const accepted = load.answered - load.refused;
  const events = (one.kind === "forged" ? load.refused : accepted) * (one.children ?? 1);
  const cpu = Object.entries(pids).map((
    [name, pid],
    index,
  ) => [`${name} µs`, (cpuMicros(pid) - before[index]!) / events]);

  const perRequest = (one.copies ?? 1) * (one.children ?? 1);
  const [least, most] = one.kind === "forged" ? [0, 0] : one.kind === "duplicates" ? [1000, 1000] : [
    (accepted + warmUp.answered - warmUp.refused) * perRequest,
    (load.sent + warmUp.sent) * perRequest,
  ];
  await eventually(async () => {
    const count = await countDelivered() - already;
    if (count >= least && count <= most) return true;
    throw new Error(`${one.name}: ${count} messages arrived, but ${least} to ${most} should have`);
  }, { timeoutMs: 120_000 });

  return {
    "events/s": events / load.seconds,
    "p50 ms": load.p50Ms,
    "p99 ms": load.p99Ms,
    "peak MB": peakMegabytes(pids.app),
    ...Object.fromEntries(cpu),
    "not 2xx": load.refused + load.broken,
  };
}
