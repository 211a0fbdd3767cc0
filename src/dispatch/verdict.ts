import { Buffer } from "node:buffer";
import { type Flow, UPSTREAM } from "../config/flow.ts";
import { type Delivery, type Event, isUnfinished } from "../core/event.ts";
import type { Verdict } from "../core/outcomes.ts";
import type { Job } from "./try.ts";

/** What to tell the sender once the destinations that it waits for have been tried. */
export function verdictAfterRun(flow: Flow, event: Event, jobs: readonly Job[], allAsync: boolean): Verdict {
  const { id, story: { deliveries } } = event;
  if (deliveries.length === 0) return { outcome: "filtered", id };
  const waited = allAsync ? [] : deliveries.filter(({ name }) => !flow.targets.get(name)?.async);
  const failed = waited.filter((delivery) =>
    isUnfinished(delivery) ||
    (delivery.state === "dead_lettered" && jobs.some((job) => job.delivery === delivery))
  );
  if (failed.length === 0) {
    const queued = waited.length === 0 && deliveries.some(isUnfinished);
    return { outcome: queued ? "queued" : "dispatched", id, fixed: upstreamReply(flow, event) };
  }

  const first = failed.find(({ errors }) => errors) ?? failed[0]!;
  const cause = describe(flow, first);
  const upstream = jobs.find(({ delivery }) => delivery.name === UPSTREAM)?.result;
  const verdict: Verdict = upstream && upstream.kind !== "confirmed"
    ? { outcome: "upstream_error", status: upstream.kind === "unknown" && upstream.timedOut ? 504 : 502, id }
    : { outcome: "publish_error", id };

  const { on_error, delivery_failure_policy } = flow.config;
  if (flow.fallback && failed.every(({ state }) => state === "dead_lettered")) {
    return {
      ...verdict,
      status: 202,
      message: `${cause}. The fallback took the event.`,
      // Never undefined, or the flow's reply to an error that was not handled would apply.
      fixed: on_error?.respond ?? {},
    };
  }
  verdict.message = `${cause}. ${prospect(flow, first)}`;
  const partial = delivery_failure_policy === "skip_failed" && verdict.outcome === "publish_error" &&
    flow.config.capture_failures && waited.some(({ state }) => state === "delivered");
  if (partial) verdict.outcome = "partial_failure";
  // Where a fallback has failed too, the error was not handled, so its reply does not apply.
  else if (!flow.fallback) verdict.fixed = on_error?.respond;
  return verdict;
}

export function duplicateVerdict(flow: Flow, event: Event): Verdict {
  return { outcome: "duplicate", id: event.id, fixed: upstreamReply(flow, event) };
}

export function heldVerdict(flow: Flow, { id, story }: Event): Verdict {
  const held = story.deliveries.find(({ state }) => state === "unknown")!;
  return { outcome: "publish_error", id, message: `${describe(flow, held)}. ${prospect(flow, held)}` };
}

function describe(flow: Flow, { name, errors }: Delivery): string {
  const error = flow.targets.has(name) ? errors?.at(-1)?.message : "it is no longer in the flow";
  return `Destination "${name}": ${error ?? "it was not tried"}`;
}

function prospect(flow: Flow, { name, state }: Delivery): string {
  if (state === "unknown") return "It may have arrived, so it is held for an operator.";
  if (state === "dead_lettered") return "The event went to its dead letter.";
  if (!flow.config.capture_failures || name === UPSTREAM) return "Send the event again.";
  return state === "failed" || !flow.targets.has(name)
    ? "The event is kept for an operator."
    : "The event is kept and will be retried.";
}

/** The flow's `respond`, once its upstream has confirmed. A duplicate gets the same. */
function upstreamReply({ config: { respond } }: Flow, event: Event): Verdict["fixed"] {
  if (!respond) return undefined;
  const delivery = event.story.deliveries.find(({ name }) => name === UPSTREAM);
  if (delivery?.state !== "delivered") return undefined;
  if (respond !== "upstream") return respond;
  const { status, reply } = delivery.receipt!;
  return reply && {
    status,
    headers: { "content-type": reply.contentType ?? "application/octet-stream" },
    body: Buffer.from(reply.body, "base64"),
  };
}
