import type { Flow } from "../config/flow.ts";
import { type Event, isOpen, type Payload, startRound } from "../core/event.ts";
import { logRepeating } from "../core/log.ts";
import { metrics } from "../core/metrics.ts";
import type { Verdict } from "../core/outcomes.ts";
import { errorText } from "../core/text.ts";
import { type Admission, admission } from "../ledger/admission.ts";
import type { Hold } from "../ledger/hold.ts";
import { replacePayload } from "../ledger/payloads.ts";
import { type Arrival, LEDGER_ERROR, newEvent, recordReply, verdictWithoutHold } from "./arrival.ts";
import type { Candidate } from "./candidate.ts";
import { dispatch } from "./dispatch.ts";
import type { Engine } from "./engine.ts";
import { reject } from "./reject.ts";
import { duplicateVerdict, heldVerdict, verdictAfterRun } from "./verdict.ts";

/** Takes one event of a verified request through admission and delivery. */
export async function admit(
  engine: Engine,
  flow: Flow,
  candidate: Candidate,
  arrival: Arrival,
): Promise<Verdict> {
  if (candidate.rejection) return await reject(engine, flow, candidate, arrival, candidate.rejection);
  const { payload, identity, destinations } = candidate;
  const async = arrival.batch === "shared";
  const waits = !async && destinations.some((name) => !flow.targets.get(name)!.async);
  const state = waits ? "running" : destinations.length > 0 ? "queued" : "filtered";
  const fresh = newEvent(flow, identity, arrival, { state, sizeBytes: payload.body.length, destinations });
  const toKeep = flow.config.capture_failures ? payload : undefined;

  const hold = await engine.ledger.locks.claim(fresh, toKeep);
  if (typeof hold === "string") return verdictWithoutHold(hold, fresh.id);
  const { event } = hold;
  hold.payload = payload;
  let deliveries = event.story.deliveries;

  if (!hold.isNew) {
    const decision = admission(event, hold.kept && !flow.config.http_request, {
      attempt: arrival.attempt.number,
      // A parent's retry repeats no confirmed child, whoever asked for it.
      manual: arrival.attempt.manual && !arrival.batch,
      fingerprint: identity.fingerprint,
    });
    if (decision === "conflict") return await keepConflict(engine, flow, hold, candidate, arrival);
    if (decision === "duplicate" || decision === "held") {
      const verdict = decision === "held" ? heldVerdict(flow, event) : duplicateVerdict(flow, event);
      if (event.state === "erased") return hold.drop().then(() => verdict);
      recordReply(flow, event, arrival, verdict);
      await hold.release();
      return verdict;
    }
    if (!await readmit(engine, hold, decision, fresh, toKeep)) return LEDGER_ERROR;
    deliveries = event.story.deliveries.filter((delivery) => isOpen(delivery) || delivery.state === "failed");
  }

  let verdict = LEDGER_ERROR;
  await dispatch(engine, hold, flow, deliveries, {
    deadline: arrival.deadline,
    async,
    conclude: (jobs) =>
      verdict = recordReply(flow, event, arrival, verdictAfterRun(flow, event, jobs, async)),
  });
  return verdict;
}

/** Readies a known event for another run. False, with the hold dropped, if the ledger failed. */
async function readmit(
  engine: Engine,
  hold: Hold,
  decision: Extract<Admission, "admit" | "again" | "replace">,
  fresh: Event,
  toKeep: Payload | undefined,
): Promise<boolean> {
  const { event } = hold;
  const willRun = decision !== "admit" || event.state !== "delivered";
  try {
    if (decision === "replace" || (willRun && toKeep && !hold.kept)) {
      await replacePayload(engine.ledger.quick, hold, fresh, toKeep);
    }
  } catch (error) {
    logRepeating("replace", "error", "cannot store a payload", { id: event.id, error: errorText(error) });
    await hold.drop();
    return false;
  }

  if (decision === "replace") {
    event.state = fresh.state;
    event.attempt = fresh.attempt;
    event.story = { ...fresh.story, attempts: event.story.attempts };
  } else if (fresh.attempt !== undefined) {
    event.attempt = Math.max(event.attempt ?? 0, fresh.attempt);
  }
  if (decision === "again") {
    startRound(event, [...event.story.deliveries]);
    event.story.acknowledged = false;
  }
  return true;
}

/** A second body under one key means that the key is wrong, and this may be another event. */
async function keepConflict(
  engine: Engine,
  flow: Flow,
  hold: Hold,
  candidate: Candidate,
  arrival: Arrival,
): Promise<Verdict> {
  const { id, senderId } = hold.event;
  await hold.drop();
  metrics.anomalies.add(flow.name, "key_conflict");
  logRepeating(`conflict ${flow.name}`, "warn", "another body arrived under a known key", {
    flow: flow.name,
    id,
    senderId,
  });
  const message = `Event ${id} has this key and another body.`;
  if (!flow.config.capture_failures) {
    return { outcome: "no_event_id", id, message: `${message} Check the flow's replay_guard.key.` };
  }
  return await reject(engine, flow, candidate, arrival, {
    cause: "key_conflict",
    message: `${message} This one is kept as rejected, for review.`,
  });
}
