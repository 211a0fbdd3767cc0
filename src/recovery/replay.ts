import { setMaxListeners } from "node:events";
import type { Flow } from "../config/flow.ts";
import { messageId, newDelivery, startRound } from "../core/event.ts";
import { grouped } from "../core/grouped.ts";
import { pause } from "../core/loop.ts";
import { Slots } from "../core/slots.ts";
import { suggest } from "../core/text.ts";
import type { Destination } from "../destinations/destination.ts";
import type { Engine } from "../dispatch/engine.ts";
import { readPayloads } from "../ledger/copies.ts";
import type { Hold } from "../ledger/hold.ts";
import type { Filter, Listed } from "../ledger/search.ts";
import { recordAction } from "./audit.ts";
import { deliver, reopen } from "./deliver.ts";
import { UNFINISHED_STATES } from "./filter.ts";
import { type Operator, RecoveryError, visibleTo } from "./operator.ts";
import { hasWork, needsPayload, type Plan, planReplay, type ReplayRequest } from "./plan.ts";
import { readmit, reread } from "./readmit.ts";
import { type RunOptions, type Summary, sweep, type Visit, withHold } from "./sweep.ts";

export interface ReplaySummary extends Summary {
  /** How many of the changed events were given a destination that they did not have. */
  backfilled: number;
}

/** The events that a replay looks at. */
export function replaySelection(
  engine: Engine,
  operator: Operator,
  { filter, again }: ReplayRequest,
): Filter {
  const { destination, ...rest } = visibleTo(operator, filter);
  if (destination === undefined) {
    const unfinished = UNFINISHED_STATES.filter((state) => state !== "rejected");
    return again || rest.id || rest.state ? rest : { ...rest, state: unfinished };
  }
  const flows = [...engine.flows.values()].filter(({ name }) => rest.flow?.includes(name) ?? true);
  const having = flows.filter(({ targets }) => targets.has(destination)).map(({ name }) => name);
  if (having.length > 0) return { ...rest, flow: having };
  const known = [...new Set(flows.flatMap(({ targets }) => [...targets.keys()]))];
  throw new RecoveryError(
    "invalid",
    `There is no destination "${destination}". ${suggest(destination, known)}`,
  );
}

/** Delivers events from the ledger. The brokers must have been connected, as `engine.prepare()` does. */
export async function replay(
  engine: Engine,
  operator: Operator,
  request: ReplayRequest,
  options: RunOptions = {},
): Promise<ReplaySummary> {
  const { dryRun, signal, startedAt = Date.now() } = options;
  const payloadOf = grouped((seqs: bigint[]) => readPayloads(engine.ledger.db, seqs));
  const pace = pacer(request.rate, signal);
  const turns = new Map<Destination, Slots>();
  let backfilled = 0;

  async function foresee(flow: Flow, row: Listed, guess: Plan): Promise<Visit> {
    const payload = needsPayload(guess) ? await payloadOf(row.seq) : undefined;
    const plan = payload ? planReplay(flow, { ...row, payload }, request, startedAt) : guess;
    const refusal = payload && plan.readmit && reread(flow, row.event, payload);
    if (typeof refusal === "string") return { changed: false, problem: "rejected", message: refusal };
    if (plan.backfill.length > 0) backfilled++;
    return { changed: hasWork(plan), problem: plan.problem };
  }

  async function act(flow: Flow, hold: Hold): Promise<Visit> {
    const plan = planReplay(flow, hold, request, startedAt);
    if (!hasWork(plan)) return { changed: false, problem: plan.problem };
    if (plan.readmit) return await readmit({ engine, operator, flow, note: request.note }, hold);
    if (plan.backfill.length > 0) backfilled++;
    await recordAction(engine.ledger, operator, {
      kind: plan.repeat.length > 0 ? "replay_again" : "replay",
      eventId: hold.event.id,
      flow: flow.name,
      destinations: namesIn(plan),
      note: request.note,
    });
    return { problem: plan.problem, ...await carryOut(engine, hold, flow, plan) };
  }

  /** Waiting here, before the lock, keeps a replay within each destination's own concurrency limit. */
  function slotsFor(flow: Flow, plan: Plan): Slots[] {
    const names = namesIn(plan);
    return [...flow.targets.values()].filter(({ name }) => plan.readmit || names.includes(name))
      .map(({ destination }) => {
        if (!turns.has(destination)) turns.set(destination, new Slots(destination.concurrency));
        return turns.get(destination)!;
      });
  }

  const selection = replaySelection(engine, operator, request);
  const summary = await sweep(engine, operator, selection, { ...options, startedAt }, async (row) => {
    const flow = engine.flows.get(row.event.flow);
    const guess = planReplay(flow, row, request, startedAt);
    if (!flow || !hasWork(guess)) return { changed: false, problem: guess.problem };
    if (dryRun) return await engine.withRoom(row.event.sizeBytes, () => foresee(flow, row, guess));

    const slots = slotsFor(flow, guess);
    for (const turn of slots) if (!turn.tryTake()) await turn.take();
    try {
      await pace?.();
      signal?.throwIfAborted();
      return await withHold(engine, row, { withPayload: true }, (hold) => act(flow, hold));
    } finally {
      for (const turn of slots) turn.give();
    }
  });
  return { ...summary, backfilled };
}

function carryOut(engine: Engine, hold: Hold, flow: Flow, { retry, repeat, backfill }: Plan): Promise<Visit> {
  const { event } = hold;
  for (const delivery of retry) {
    const { receipt, round } = delivery;
    // A dead letter's receipt, which erasure needs in order to find that message.
    if (receipt) {
      (delivery.earlier ??= []).push({ ...receipt, round, messageId: messageId(event.id, delivery, true) });
    }
    reopen(delivery);
  }
  const repeated = repeat.length > 0 ? startRound(event, repeat) : [];
  const added = backfill.map(({ name }) => newDelivery(name, event.story.round));
  event.story.deliveries.push(...added);
  return deliver(engine, hold, flow, [...retry, ...repeated, ...added]);
}

function namesIn({ retry, repeat, backfill }: Plan): string[] {
  return [...retry, ...repeat, ...backfill].map(({ name }) => name);
}

/** Gives each caller the next free moment, so that a stall is not made up for with a burst. */
function pacer(
  perSecond: number | undefined,
  signal: AbortSignal | undefined,
): (() => Promise<void>) | undefined {
  if (perSecond === undefined) return undefined;
  // Hundreds of pauses listen to it at once, which would be reported as a leak on the caller's own signal.
  const shared = AbortSignal.any(signal ? [signal] : []);
  setMaxListeners(0, shared);
  let nextAt = 0;
  return function pace(): Promise<void> {
    const now = performance.now();
    const at = Math.max(nextAt, now);
    nextAt = at + 1000 / perSecond;
    return pause(at - now, shared);
  };
}
