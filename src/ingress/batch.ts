import type { Flow } from "../config/flow.ts";
import { pause, runEach } from "../core/loop.ts";
import { isSuccess, OUTCOMES, type Verdict } from "../core/outcomes.ts";
import { admit } from "../dispatch/admit.ts";
import type { Arrival } from "../dispatch/arrival.ts";
import type { Candidate } from "../dispatch/candidate.ts";
import type { Engine } from "../dispatch/engine.ts";

/** How many children of one request are locked at once. A whole batch would overflow Postgres's lock table. */
const MAX_CHILDREN_AT_ONCE = 512;

/** Admits each child as an event of its own, and sums their verdicts up in one for the parent. */
export async function admitBatch(
  engine: Engine,
  flow: Flow,
  children: readonly Candidate[],
  parent: Arrival,
): Promise<Verdict> {
  const mode = flow.config.batch ? flow.config.batch.mode : "dedicated";
  const arrival: Arrival = { ...parent, batch: mode };
  const waitedFor = mode === "shared" ? [] : [...flow.targets.values()].filter(({ async }) => !async);
  const concurrency = Math.min(
    MAX_CHILDREN_AT_ONCE,
    ...waitedFor.map(({ destination }) => destination.concurrency),
  );

  // Children that share a key go one after another, so that the later is a duplicate and not in flight.
  const byKey = Map.groupBy(children, (child): unknown => child.identity?.key ?? child);
  const verdicts: Verdict[] = [];
  await runEach([...byKey.values()], concurrency, async (copies) => {
    for (const child of copies) {
      const run = (): Promise<Verdict> => admit(engine, flow, child, arrival);
      const first = await engine.withBatchRoom(child.payload.body.length, run);
      // Its twin may still be locked, on its way to an async destination.
      const behindTwin = child !== copies[0] && first.outcome === "in_flight";
      verdicts.push(behindTwin ? await afterTwin(run, first, parent.deadline) : first);
    }
  });
  return sumUp(verdicts, mode);
}

async function afterTwin(run: () => Promise<Verdict>, verdict: Verdict, deadline: number): Promise<Verdict> {
  while (verdict.outcome === "in_flight" && performance.now() < deadline) {
    await pause(10);
    verdict = await run();
  }
  return verdict;
}

function sumUp(verdicts: readonly Verdict[], mode: Arrival["batch"]): Verdict {
  const counts: NonNullable<Verdict["counts"]> = { children: verdicts.length };
  for (const { outcome } of verdicts) counts[outcome] = (counts[outcome] ?? 0) + 1;
  const firstOf = (kind: string): Verdict | undefined =>
    verdicts.find(({ outcome, status }) => OUTCOMES[outcome].kind === kind && !isSuccess(status ?? 0));
  const about = ({ outcome, id, message }: Verdict): Verdict => (
    {
      outcome,
      counts,
      message: `${counts[outcome]} of ${verdicts.length} children, such as ${id ?? "this"}: ${message}`,
    }
  );

  const unstored = firstOf("deferred");
  if (unstored) return about(unstored);
  if (mode === "dedicated") {
    const failed = firstOf("kept");
    if (failed) return { ...about(failed), status: 502, fixed: failed.fixed };
    const rejected = firstOf("refused");
    if (rejected) return about(rejected);
    const parked = verdicts.find(({ outcome }) => OUTCOMES[outcome].kind === "kept");
    if (parked) return { ...about(parked), status: parked.status, fixed: parked.fixed };
  }
  const outcome = (["partial_failure", "dispatched", "queued", "duplicate", "filtered"] as const)
    .find((outcome) => counts[outcome]) ?? (verdicts.length > 0 ? "queued" : "dispatched");
  return { outcome, counts, status: mode === "shared" ? 200 : undefined };
}
