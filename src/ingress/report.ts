import type { Flow } from "../config/flow.ts";
import { log, logRepeating } from "../core/log.ts";
import { metrics } from "../core/metrics.ts";
import { OUTCOMES } from "../core/outcomes.ts";
import { recordRefusal } from "../core/refusals.ts";
import { printable } from "../core/text.ts";
import type { Received } from "./receive.ts";
import type { Reply } from "./reply.ts";

const MAX_PATH_LENGTH = 200;

export interface Exchange extends Received {
  request: Request;
  path: string;
  flow: Flow | undefined;
  reply: Reply;
  elapsedMs: number;
}

/** Counts and logs a request under its true outcome. */
export function report({ request, path, flow, verdict, verified, reply, elapsedMs }: Exchange): void {
  const { outcome, id, message } = verdict;
  const { status } = reply;
  const name = flow?.name;
  const ms = Math.round(elapsedMs);
  metrics.requests.add(name ?? "", outcome);
  if (name) metrics.observeLatency(name, elapsedMs / 1000);
  if (OUTCOMES[outcome].kind === "accepted" && verified) {
    return log("info", "request", { flow: name, outcome, status, id, ms });
  }

  const cancelled = reply.headers["retry-after"] === "-1" || undefined;
  if (cancelled) metrics.cancellations.add(name!, outcome);
  const refusal = {
    flow: name,
    path: printable(path.slice(0, MAX_PATH_LENGTH)),
    outcome,
    status,
    id,
    deliveryId: flow?.sender.deliveryId(request.headers),
    message,
  };
  if (outcome === "handshake") return logRepeating(`${name} ${outcome}`, "info", "request", refusal);
  recordRefusal({ at: Date.now(), ...refusal });

  // These will not come again by themselves, so every one is named. Only the real sender can cause them.
  const final = verified && (cancelled || !flow!.sender.retries);
  if (final) log("warn", "request refused", { ...refusal, cancelled, ms });
  else logRepeating(`${name ?? ""} ${outcome}`, "warn", "request refused", { ...refusal, cancelled, ms });
}
