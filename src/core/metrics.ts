// Plain tallies, cheap enough for every request. admin/ turns them into Prometheus text when it is scraped.
import type { Outcome } from "./outcomes.ts";

/** Counts by a pair of labels, each of which must come from a bounded set. */
export class Tally<Label extends string = string> {
  readonly #counts = new Map<string, Map<Label, number>>();

  add(flow: string, label: Label, amount = 1): void {
    let counts = this.#counts.get(flow);
    if (!counts) this.#counts.set(flow, counts = new Map());
    counts.set(label, (counts.get(label) ?? 0) + amount);
  }

  *[Symbol.iterator](): Generator<[flow: string, label: Label, count: number]> {
    for (const [flow, counts] of this.#counts) {
      for (const [label, count] of counts) yield [flow, label, count];
    }
  }
}

export const metrics = {
  /** By true outcome, whatever status the flow gave it. A request that matched no flow has the flow "". */
  requests: new Tally<Outcome>(),
  /** Replies that carried `Retry-After: -1`. */
  cancellations: new Tally<Outcome>(),
  /** Events by what was odd about them. */
  anomalies: new Tally<"key_conflict" | "dropped_inspection">(),
  /** Tries by destination. */
  confirmed: new Tally(),
  refused: new Tally(),
  unknown: new Tally(),
  deadLettered: new Tally(),
  /** False from a failed reload until the next good one. */
  reloadSucceeded: true,
  /** Set by whoever keeps a latency histogram. */
  observeLatency: (_flow: string, _seconds: number): void => {},
};
