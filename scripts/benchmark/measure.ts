import { join } from "node:path";
import { eventually, type Gateway, mustRun, type Postgres } from "../../tests/support/mod.ts";
import { DUPLICATED_EVENTS, poolFor, type Traffic } from "./requests.ts";
import { createRig, type Setup, streamCount } from "./rig.ts";
import { cpuMicros, peakMegabytes } from "./usage.ts";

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

function graceSeconds({ size, children }: Traffic): number {
  return size === "5 MB" || children ? 1.2 : 0.4;
}

/** Runs wrk for a whole number of seconds, the last part of which is left for the replies. */
export async function offerLoad(
  gateway: Gateway,
  traffic: Traffic & { connections: number },
  seconds: number,
  skip = 0,
): Promise<Load> {
  const grace = graceSeconds(traffic);
  const output = await mustRun([
    "wrk",
    ...["-t1", `-c${traffic.connections}`, `-d${seconds + Math.floor(grace)}s`, "--timeout", "30s"],
    ...["-s", join(import.meta.dirname!, "load.lua"), gateway.url],
    ...["--", poolFor(traffic), String(seconds - grace % 1), String(skip)],
  ]);
  return JSON.parse(/RESULT (.*)/.exec(output)![1]!);
}

/**
 * One run of a case, on a new process that has just been warmed up, with no other program running. Throws unless
 * every accepted event reached its destinations.
 */
export async function measure(
  { postgres, warmUp, seconds }: { postgres: Postgres; warmUp: number; seconds: number },
  given: Case,
): Promise<Figures> {
  const one = given.database ? { ...given, pool: performance.now() } : given;
  await using stack = new AsyncDisposableStack();
  poolFor(one);
  const gateway = await (await createRig(postgres, one, stack)).start();
  const countDelivered = one.delivered ?? (() => streamCount(gateway));
  const pids = { app: gateway.child.pid, pg: postgres.child.pid, nats: gateway.nats.child.pid };
  const already = await countDelivered();
  const children = one.children ?? 1;
  const total = { sent: 0, accepted: 0 };

  async function run(seconds: number): Promise<Figures> {
    const before = Object.values(pids).map(cpuMicros);
    const load = await offerLoad(gateway, one, seconds, total.sent);
    const endedAt = performance.now();
    const accepted = load.answered - load.refused;
    total.sent += load.sent;
    total.accepted += accepted;
    const [least, most] = [total.accepted, total.sent].map((requests) =>
      Math.min(
        one.kind === "duplicates" ? DUPLICATED_EVENTS : Infinity,
        requests * children * (one.copies ?? 1),
      )
    );
    await eventually(async () => {
      const count = await countDelivered() - already;
      if (count >= least! && count <= most! && !(one.kind === "forged" && count > 0)) return true;
      throw new Error(`${one.name}: ${count} messages arrived, but ${least} to ${most} should have`);
    }, { timeoutMs: 120_000 });

    const events = (one.kind === "forged" ? load.refused : accepted) * children;
    // An async flow is not done until its backlog is. Less than this is only the check's own time.
    const lateSeconds = (performance.now() - endedAt) / 1000;
    const drainSeconds = lateSeconds > 0.1 ? lateSeconds + graceSeconds(one) : 0;
    return {
      "events/s": events / (load.seconds + drainSeconds),
      "p50 ms": load.p50Ms,
      "p99 ms": load.p99Ms,
      "peak MB": peakMegabytes(pids.app),
      ...Object.fromEntries(
        Object.entries(pids).map((
          [name, pid],
          index,
        ) => [`${name} µs`, (cpuMicros(pid) - before[index]!) / events]),
      ),
      "not 2xx": load.refused + load.broken,
    };
  }

  await run(warmUp);
  return await run(seconds);
}
