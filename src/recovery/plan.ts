// Which of an event's destinations a replay runs. Nothing here has an effect.
import type { Flow, Target } from "../config/flow.ts";
import { matches } from "../config/when.ts";
import type { Delivery, Event, EventState, Payload } from "../core/event.ts";
import type { Filter } from "../ledger/search.ts";
import { INDEX_HEADER } from "../senders/identity.ts";
import type { Incoming, View } from "../senders/sender.ts";
import type { Problem } from "./sweep.ts";

export interface ReplayRequest {
  /** With a `destination`, only that one is run, also for events that arrived before it was added. */
  filter: Filter;
  /** Repeat what was confirmed too, as a new round. */
  again?: boolean;
  /** Repeat what is held as `unknown`. */
  acceptDuplicateRisk?: boolean;
  /** At most this many events a second. */
  rate?: number;
  note?: string;
}

export interface Plan {
  /** Tried under the message ids that they have. */
  retry: Delivery[];
  /** Given a new round. */
  repeat: Delivery[];
  /** Destinations that the event does not have yet. */
  backfill: Target[];
  /** The event was rejected, and must be read afresh. */
  readmit: boolean;
  problem?: Problem;
}

const NO_VIEW: View = {
  headers: new Map<string, string>() as View["headers"],
  body: new Uint8Array(),
  value: undefined,
};

/** Without a payload, `backfill` may still hold destinations whose `when` the body would not meet. */
export function planReplay(
  flow: Flow | undefined,
  { event, kept, payload }: { event: Event; kept: boolean; payload?: Payload },
  request: ReplayRequest,
  startedAt: number,
): Plan {
  const { filter } = request;
  const plan: Plan = { retry: [], repeat: [], backfill: [], readmit: false };
  if (event.state === "erased") return filter.id ? { ...plan, problem: "pruned" } : plan;

  const allowed = (target: Target | undefined): boolean => {
    if (target && (target.automatic || filter.id)) return true;
    plan.problem ??= target ? "upstream" : "gone";
    return false;
  };
  for (const delivery of event.story.deliveries) {
    if ((filter.destination ?? delivery.name) !== delivery.name) continue;
    const target = flow?.targets.get(delivery.name);
    const step = stepFor(delivery, target, request, startedAt);
    if (!step || !allowed(target)) continue;
    if (step === "held") plan.problem ??= "held";
    else plan[step].push(delivery);
  }

  if (event.story.deliveries.length === 0 && event.state !== "filtered") {
    plan.readmit = asksFor(filter, event.state) && (event.state === "rejected" || request.again === true) &&
      (!flow || [...flow.targets.values()].every(allowed));
  } else if (event.state !== "dismissed" || (request.again && asksFor(filter, "dismissed"))) {
    plan.backfill = flow ? backfillTargets(flow, event, payload, filter).filter(allowed) : [];
  }

  const problem = !flow ? "gone" : !kept ? "pruned" : undefined;
  return problem && hasWork(plan) ? { retry: [], repeat: [], backfill: [], readmit: false, problem } : plan;
}

export function hasWork({ retry, repeat, backfill, readmit }: Plan): boolean {
  return readmit || retry.length + repeat.length + backfill.length > 0;
}

/** Whether the plan can change once the payload is read. */
export function needsPayload({ backfill, readmit }: Plan): boolean {
  return readmit || backfill.some(({ when }) => when.some(({ selector }) => selector));
}

/** The request as the flow's sender would have got it. It was verified when it arrived. */
export function storedRequest(flow: Flow, { headers, body }: Payload): Incoming {
  const get = (name: string): string | null => Object.hasOwn(headers, name) ? headers[name]! : null;
  return { method: "POST", url: `http://localhost${flow.path}`, headers: { get }, body };
}

function stepFor(
  { state, receipt }: Delivery,
  target: Target | undefined,
  { filter, again, acceptDuplicateRisk }: ReplayRequest,
  startedAt: number,
): "retry" | "repeat" | "held" | undefined {
  // Confirmed since this replay began: by its own earlier part, or by an operator who was quicker.
  if (receipt && receipt.at > startedAt) return undefined;
  switch (state) {
    case "pending":
    case "retrying":
    case "failed":
      return "retry";
    case "running":
      return target?.holdUnknown && !acceptDuplicateRisk ? "held" : "retry";
    case "unknown":
      return acceptDuplicateRisk ? "retry" : "held";
    case "dead_lettered":
      return asksFor(filter, "resolved") ? "retry" : undefined;
    case "resolved":
    case "dismissed":
      return again && asksFor(filter, state) ? "repeat" : undefined;
    case "delivered":
      return again ? "repeat" : undefined;
  }
}

/** What was set aside comes back only for someone who names the event or its state. */
function asksFor(filter: Filter, state: EventState): boolean {
  return filter.id !== undefined || filter.state?.includes(state) === true;
}

function backfillTargets(flow: Flow, event: Event, payload: Payload | undefined, filter: Filter): Target[] {
  const all = filter.destination === undefined && event.state === "filtered" && asksFor(filter, "filtered");
  if (!all && filter.destination === undefined) return [];
  const missing = [...flow.targets.values()].filter(({ name }) =>
    (all || name === filter.destination) && !event.story.deliveries.some((delivery) => delivery.name === name)
  );
  const readsBody = payload && missing.some(({ when }) => when.some(({ selector }) => selector));
  const view = readsBody ? viewOf(flow, payload) : undefined;
  return missing.filter(({ when }) =>
    matches(view ? when : when.filter(({ selector }) => !selector), view ?? NO_VIEW, event.type)
  );
}

function viewOf(flow: Flow, payload: Payload): View {
  const request = storedRequest(flow, payload);
  const whole = INDEX_HEADER in payload.headers ? undefined : flow.sender.read(request);
  return whole?.kind === "single" ? whole.event.view : flow.sender.readChild(request).view;
}
