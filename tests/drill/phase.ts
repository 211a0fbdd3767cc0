import { setTimeout as sleep } from "node:timers/promises";
import type { Counts } from "./checker.ts";
import { type FaultKind, FAULTS, mendCluster } from "./faults.ts";
import { PLAIN } from "./flows.ts";
import { type PlannedFault, type PlanOptions, planRounds } from "./plan.ts";
import { readBack } from "./readback.ts";
import { Senders } from "./senders.ts";
import { type Stage, type StageOptions, startStage } from "./stage.ts";

export const RESUMPTION_BOUND_MS = 5000;
const PROBE_MS = 100;
const GIVE_UP_PROBING_MS = 60_000;

export interface PhaseOptions extends PlanOptions, StageOptions {
  /** At least this many. The load goes on until the last fault is over. */
  events: number;
  /** Events a second. */
  rate: number;
  progress?(line: string): void;
}

export interface Findings {
  counts: Counts;
  rounds: FaultKind[][];
  outcomes: Map<string, number>;
  slowestReplyMs: number;
  resumptionsMs: number[];
  takeoversMs: number[];
  problems: string[];
}

/** Runs load and faults on servers of its own, then checks every destination. */
export async function runPhase(options: PhaseOptions): Promise<Findings> {
  const { events, faults, rate, seed, progress } = options;
  const rounds = planRounds(options);
  const resumptionsMs: number[] = [];
  const takeoversMs: number[] = [];
  await using stage = await startStage(options);
  const senders = new Senders(stage, seed);
  await resumption(stage, senders);

  async function inflict({ kind, delayMs, holdMs, victim }: PlannedFault): Promise<void> {
    await sleep(delayMs);
    await FAULTS[kind].run({
      stage,
      senders,
      holdMs,
      instance: stage.instances[victim % stage.instances.length]!,
      node: stage.nodes[victim % stage.nodes.length]!,
      tookOver: (ms) => takeoversMs.push(ms),
    });
  }

  let wanted = Infinity;
  const load = senders.run(rate, () => senders.sent >= wanted);
  try {
    let done = 0;
    for (const round of rounds) {
      // Spread over the load, with some of it before the first and after the last.
      do await sleep(PROBE_MS); while (senders.sent < events * (done + 1) / (faults + 1));
      const startedAt = new Date().toISOString().slice(11, 23);
      await Promise.all(round.map(inflict));
      const resumedMs = await resumption(stage, senders);
      resumptionsMs.push(resumedMs);
      await mendCluster(stage);
      done += round.length;
      progress?.(
        `${startedAt} fault ${done}/${faults}, ${senders.sent} events, resumed in ${
          Math.round(resumedMs)
        } ms: ` +
          round.map(({ kind }) => kind).join(" + "),
      );
    }
    wanted = events;
  } finally {
    if (wanted === Infinity) wanted = 0;
    await load;
  }

  progress?.("waiting for the backlog, then reading the destinations");
  const kinds = rounds.map((round) => round.map(({ kind }) => kind));
  const counts = await readBack(stage, { repair: kinds.flat().includes("stream_delete") });
  const { outcomes, slowestReplyMs } = senders;
  return {
    counts,
    rounds: kinds,
    outcomes,
    slowestReplyMs,
    resumptionsMs,
    takeoversMs,
    problems: stage.problems,
  };
}

/** How long it is until every instance has taken a new event all the way to JetStream. */
async function resumption(stage: Stage, senders: Senders): Promise<number> {
  const startedAt = performance.now();
  await Promise.all(stage.instances.map(async (instance) => {
    const served = Promise.withResolvers<true>();
    // A probe does not wait for the one before, which may be stuck behind the fault.
    while (performance.now() - startedAt < GIVE_UP_PROBING_MS) {
      void senders.single(PLAIN, instance).outcome.then((name) =>
        name === "dispatched" && served.resolve(true)
      );
      if (await Promise.race([served.promise, sleep(PROBE_MS)])) return;
    }
  }));
  return performance.now() - startedAt;
}
