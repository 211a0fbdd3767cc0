import type { Instance } from "../admin/instance.ts";
import type { Flow } from "../config/flow.ts";
import { byDeadline } from "../core/deadlines.ts";
import { REPLY_TIMEOUT_MS } from "../core/limits.ts";
import { pause } from "../core/loop.ts";
import type { Outcome, Verdict } from "../core/outcomes.ts";
import { endOfTurn } from "../core/turn.ts";
import { admit } from "../dispatch/admit.ts";
import { type Arrival, LEDGER_ERROR } from "../dispatch/arrival.ts";
import type { Incoming } from "../senders/sender.ts";
import { admitBatch } from "./batch.ts";
import { BodyBuffer, type Lease } from "./body.ts";
import { quotaChecker } from "./quota.ts";
import { unpack } from "./unpack.ts";

/** Of the time that the sender allows: when it must be answered, and when destinations must be done. */
const REPLY_SHARE = 0.95;
const SEND_SHARE = 0.8;

/** What a sender that never retries waits out, for as long as it has time. */
const PASSING: readonly Outcome[] = ["busy", "starting", "ledger_error", "in_flight"];
const PATIENCE_STEP_MS = 50;
const MAX_PATIENT = 2048;

const STARTING: Verdict = {
  outcome: "starting",
  message: "hookjet is waiting for Postgres. Send the event again.",
};
const DRAINING: Verdict = {
  outcome: "busy",
  message: "This instance is shutting down. Send the event again.",
};
const AT_LIMIT: Verdict = {
  outcome: "busy",
  message: "HOOKJET_MAX_CONCURRENT is reached. Send the event again.",
};

export interface Received {
  verdict: Verdict;
  /** The body, if the request was verified. */
  verified?: Uint8Array;
}

/** Takes a request for a flow to its verdict: signature first, then parsing, identity, quota and admission. */
export function receiver(instance: Instance): (request: Request, flow: Flow) => Promise<Received> {
  const { engine, requests } = instance;
  const buffer = new BodyBuffer();
  const checkQuota = quotaChecker(engine.ledger);
  let patient = 0;

  async function waitOut<T extends object>(step: () => T | Promise<T>, until: number): Promise<T> {
    while (true) {
      const result = await step();
      const passing = "outcome" in result && PASSING.includes(result.outcome as Outcome) &&
        result !== DRAINING;
      if (!passing || patient >= MAX_PATIENT || performance.now() + PATIENCE_STEP_MS >= until) return result;
      patient++;
      await pause(PATIENCE_STEP_MS);
      patient--;
    }
  }

  function handleVerified(
    flow: Flow,
    incoming: Incoming,
    at: number,
    late: boolean,
  ): Verdict | Promise<Verdict> {
    const { sender } = flow;
    const unpacked = unpack(flow, incoming);
    if ("outcome" in unpacked) return unpacked;
    const { events } = unpacked;
    let { quotaKey } = unpacked;

    const now = performance.now();
    const allowedMs = allowedMsFor(flow);
    const arrival: Arrival = {
      at,
      attempt: sender.attempt(incoming.headers),
      deadline: now + allowedMs * SEND_SHARE,
    };

    const step = async (): Promise<Verdict> => {
      if (instance.phase === "starting") return STARTING;
      if (late) return DRAINING;
      if (!requests.tryTake()) return AT_LIMIT;
      try {
        if (quotaKey !== undefined) {
          const refusal = await checkQuota(flow, quotaKey);
          if (refusal) return refusal;
          quotaKey = undefined;
        }
        return await (Array.isArray(events)
          ? admitBatch(engine, flow, events, arrival)
          : admit(engine, flow, events, arrival));
      } finally {
        requests.give();
      }
    };
    const handled = sender.retries ? step() : waitOut(step, arrival.deadline);
    return byDeadline(handled, now + allowedMs * REPLY_SHARE, () => LEDGER_ERROR);
  }

  return async function receive(request: Request, flow: Flow): Promise<Received> {
    const { sender } = flow;
    const { method, url, headers } = request;
    if (!sender.methods.includes(method)) {
      const greeting = sender.greet({ method, url, headers });
      if (greeting) {
        return { verdict: "outcome" in greeting ? greeting : { outcome: "handshake", fixed: greeting } };
      }
      return { verdict: { outcome: "bad_method", message: `Use ${sender.methods.join(" or ")}.` } };
    }

    // Decided now, so that a drain finishes a request whose body was still arriving when it began.
    const late = instance.phase === "draining";
    let lease: Lease | Verdict = buffer.reserve(request);
    if ("outcome" in lease && !sender.retries) {
      lease = await waitOut(() => buffer.reserve(request), performance.now() + allowedMsFor(flow) / 2);
    }
    if ("outcome" in lease) return { verdict: lease };
    try {
      const body = await buffer.read(request, lease);
      if (!(body instanceof Uint8Array)) return { verdict: body };
      // Under load, requests go on together: a tenth quicker, as what follows stays in the processor's caches.
      if (requests.used > 0) await endOfTurn();
      const incoming: Incoming = { method, url, headers, body };
      const at = Date.now();
      const refusal = sender.verify(incoming, at);
      if (refusal) return { verdict: sender.checkContent(headers) ?? refusal };
      return { verdict: await handleVerified(flow, incoming, at, late), verified: body };
    } finally {
      buffer.release(lease);
    }
  };
}

function allowedMsFor({ sender }: Flow): number {
  return Math.min(REPLY_TIMEOUT_MS, sender.timeoutMs ?? Infinity);
}
