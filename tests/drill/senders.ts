import { setTimeout as sleep } from "node:timers/promises";
import { SECRET } from "../support/mod.ts";
import { type DrillFlow, FLOWS } from "./flows.ts";
import type { Instance } from "./instance.ts";
import { PROVIDERS } from "./providers.ts";
import { Random } from "./random.ts";
import { bodyOf, Fate, idOf } from "./record.ts";
import type { Stage } from "./stage.ts";

export const REPLY_DEADLINE_MS = 10_000;
/** Past the deadline, so that a late reply is seen to be late. */
const GIVE_UP_MS = 12_000;
const TICK_MS = 10;
/** Requests that are under way or waiting for their retry. */
const MAX_OPEN = 800;
/** After a stall, the senders make up for this much of it. */
const CATCH_UP_SECONDS = 2;
const MAX_BATCH = 100;
const MAX_ATTEMPTS = 8;

const FORGED_SHARE = 0.03;
const TWIN_SHARE = 0.02;
/** These stop at their first failure, so that only the ledger can finish what they sent. */
const QUITTER_SHARE = 0.3;

const BY_SHARE = FLOWS.flatMap((flow) => Array<DrillFlow>(flow.share).fill(flow));

interface Delivery {
  flow: DrillFlow;
  events: number[];
  forgery?: "unsigned" | "wrong secret";
}

/** Simulated providers. They write down what they send and what they are told. */
export class Senders {
  /** Signed events so far. */
  sent = 0;
  slowestReplyMs = 0;
  /** Replies by outcome. */
  readonly outcomes = new Map<string, number>();
  /** While set, half of all requests are cut short, or have their reply lost on the way back. */
  trouble: "hang up" | "lose replies" | undefined;
  readonly #stage: Stage;
  readonly #traffic: Random;
  readonly #luck: Random;
  readonly #open = new Set<Promise<unknown>>();

  constructor(stage: Stage, seed: number) {
    this.#stage = stage;
    this.#traffic = new Random(seed, "traffic");
    this.#luck = new Random(seed, "luck");
  }

  /** Offers `rate` events a second until `isDone`, then waits for the last retry. */
  async run(rate: number, isDone: () => boolean): Promise<void> {
    let credit = 0;
    for (let last = performance.now(); !isDone(); await sleep(TICK_MS)) {
      const now = performance.now();
      credit = Math.min(credit + (now - last) * rate / 1000, rate * CATCH_UP_SECONDS);
      last = now;
      while (credit > 0 && this.#open.size < MAX_OPEN) credit -= this.#launch();
    }
    await Promise.all(this.#open);
  }

  /** Sends one new event to this instance, once. */
  single(flow: DrillFlow, instance: Instance): { event: number; outcome: Promise<string> } {
    const events = this.#stage.record.add(flow);
    this.sent++;
    const outcome = this.#attempt({ flow, events }, 1, instance);
    this.#track(outcome);
    return { event: events[0]!, outcome };
  }

  #launch(): number {
    const random = this.#traffic;
    const flow = random.pick(BY_SHARE);
    const events = this.#stage.record.add(flow, flow.batch ? random.between(1, MAX_BATCH) : 1);
    if (random.chance(FORGED_SHARE)) {
      this.#stage.record.mark(events, Fate.forged);
      this.#track(this.#attempt({ flow, events, forgery: random.pick(["unsigned", "wrong secret"]) }, 1));
      return 0;
    }
    const { retries } = PROVIDERS[flow.provider];
    this.#track(this.#deliver({ flow, events }, retries && !random.chance(QUITTER_SHARE) ? MAX_ATTEMPTS : 1));
    if (retries && random.chance(TWIN_SHARE)) this.#track(this.#attempt({ flow, events }, 1));
    this.sent += events.length;
    return events.length;
  }

  #track(work: Promise<unknown>): void {
    const tracked = work.finally(() => this.#open.delete(tracked));
    this.#open.add(tracked);
  }

  async #deliver(delivery: Delivery, attempts: number): Promise<void> {
    for (let attempt = 1;; attempt++) {
      const outcome = await this.#attempt(delivery, attempt);
      const heard = outcome !== "reply lost" &&
        this.#stage.record.fateOf(delivery.events[0]!) === Fate.acknowledged;
      if (heard || attempt === attempts) return;
      await sleep(Math.min(2000, 250 * 2 ** attempt) * (0.5 + this.#luck.next()));
    }
  }

  async #attempt(delivery: Delivery, attempt: number, instance = this.#balance()): Promise<string> {
    const trouble = this.#luck.chance(0.5) ? this.trouble : undefined;
    const { freezes } = instance;
    const init = requestFor(delivery, attempt);
    const abort = new AbortController();
    const timer = setTimeout(
      () => abort.abort(),
      trouble === "hang up" ? this.#luck.between(1, 20) : GIVE_UP_MS,
    );
    const startedAt = performance.now();
    let outcome = "no reply";
    try {
      const url = `${instance.gateway.url}/hooks/${delivery.flow.name}`;
      const response = await fetch(url, { ...init, signal: abort.signal });
      // A status is a promise even if the rest of the reply is lost.
      if (response.ok) this.#stage.record.mark(delivery.events, Fate.acknowledged);
      outcome = (await response.json()).outcome;
      if (outcome === "publish_error") this.#stage.record.mark(delivery.events, Fate.kept);
    } catch {
      // The instance has gone, or this caller has.
    }
    clearTimeout(timer);
    if (instance.freezes === freezes) {
      this.slowestReplyMs = Math.max(this.slowestReplyMs, performance.now() - startedAt);
    }
    this.outcomes.set(outcome, (this.outcomes.get(outcome) ?? 0) + 1);
    return trouble === "lose replies" ? "reply lost" : outcome;
  }

  #balance(): Instance {
    return this.#luck.pick(this.#stage.instances.filter(({ inService }) => inService));
  }
}

function requestFor({ flow, events, forgery }: Delivery, attempt: number): RequestInit {
  const body = flow.batch ? `[ ${events.map(bodyOf).join(" ,\n")} ]` : bodyOf(events[0]!);
  const secret = forgery ? "a guess" : SECRET;
  const headers = Object.entries(
    PROVIDERS[flow.provider].headers({ id: idOf(events[0]!), attempt, body, secret }),
  )
    .filter(([name]) => forgery !== "unsigned" || !name.includes("signature"));
  return { method: "POST", headers, body };
}
