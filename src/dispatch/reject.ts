import { createHash } from "node:crypto";
import type { Flow } from "../config/flow.ts";
import type { Verdict } from "../core/outcomes.ts";
import { differs } from "../ledger/admission.ts";
import type { Identity } from "../senders/sender.ts";
import { type Arrival, LEDGER_ERROR, newEvent, recordReply, verdictWithoutHold } from "./arrival.ts";
import type { Candidate, Rejection } from "./candidate.ts";
import type { Engine } from "./engine.ts";

/**
 * Keeps a verified request that cannot be admitted, for audit and for replay after a fix. It takes the
 * event's own id if that is free, so that a later, good attempt replaces it; otherwise one made from its bytes.
 */
export async function reject(
  engine: Engine,
  flow: Flow,
  { payload, identity }: Candidate,
  arrival: Arrival,
  rejection: Rejection,
): Promise<Verdict> {
  const { cause, message } = rejection;
  const toKeep = flow.config.capture_failures ? payload : undefined;
  const contents = { state: "rejected", sizeBytes: payload.body.length, destinations: [] } as const;

  async function keepAs(identity: Identity): Promise<Verdict | "taken"> {
    const event = newEvent(flow, identity, arrival, contents);
    const hold = await engine.ledger.locks.claim(event, toKeep);
    if (typeof hold === "string") return verdictWithoutHold(hold, event.id);
    if (differs(hold.event, identity)) return hold.drop().then(() => "taken");

    const verdict: Verdict = {
      outcome: cause === "key_conflict" ? "duplicate" : cause,
      id: event.id,
      message,
    };
    if (hold.event.state === "erased") return hold.drop().then(() => verdict);
    if (hold.event.state === "rejected") {
      hold.event.story.rejection = { cause, message, child: arrival.batch ? true : undefined };
      hold.durable = true;
    }
    recordReply(flow, hold.event, arrival, verdict);
    return await hold.release() ? verdict : LEDGER_ERROR;
  }

  const verdict = identity && cause !== "key_conflict" ? await keepAs(identity) : "taken";
  if (verdict !== "taken") return verdict;
  const digest = createHash("sha256").update(identity?.key ?? JSON.stringify(payload.headers)).update("\n")
    .update(payload.body).digest("hex");
  const senderId = identity?.senderId ?? `sha256:${digest.slice(0, 16)}`;
  return await keepAs({
    ...identity,
    key: `\0rejected ${digest}`,
    senderId,
    fingerprint: undefined,
  }) as Verdict;
}
