// Every metric but the latency histogram. No label takes a sender's text, so flows bound their number.
import process from "node:process";
import { destinationsIn } from "../config/flow.ts";
import { metrics, type Tally } from "../core/metrics.ts";
import { type Outcome, OUTCOMES } from "../core/outcomes.ts";
import { RUNTIME } from "../core/runtime.ts";
import { VERSION } from "../core/version.ts";
import { JetStream } from "../destinations/jetstream/jetstream.ts";
import type { Lane } from "../ledger/backlog.ts";
import { type LaneSize, WAITING_STATES } from "../ledger/gauges.ts";
import type { Gauges } from "./gauges.ts";
import type { Instance } from "./instance.ts";

export type Sample = readonly [value: number | boolean, labels?: Record<string, string>];

export interface Series {
  help: string;
  /** A later sample replaces an earlier one that has the same labels. */
  read(instance: Instance, gauges: Gauges | undefined): Sample[];
}

const ALL_OUTCOMES = Object.keys(OUTCOMES) as Outcome[];
const CANCELLING = ALL_OUTCOMES.filter((outcome) => "cancel" in OUTCOMES[outcome]);
const RESULTS = ["confirmed", "refused", "unknown"] as const;

/** By name. One that ends in `_total` is a counter, and the others are gauges. */
export const SERIES: Readonly<Record<string, Series>> = {
  hookjet_requests_total: {
    help: "Requests by their true outcome, whatever status the flow gave it.",
    read: (instance) =>
      counted(metrics.requests, "outcome", [["", "no_route"], ...each(instance, ALL_OUTCOMES)]),
  },
  hookjet_retry_cancellations_total: {
    help: "Replies that told Hookdeck not to retry.",
    read: (instance) => counted(metrics.cancellations, "outcome", each(instance, CANCELLING)),
  },
  hookjet_key_conflicts_total: {
    help: "Requests whose key was known already, with another body.",
    read: (instance) => anomalies(instance, "key_conflict"),
  },
  hookjet_dropped_inspections_total: {
    help: "Sampled requests that could not be stored.",
    read: (instance) => anomalies(instance, "dropped_inspection"),
  },
  hookjet_tries_total: {
    help: "Tries at a destination, by result.",
    read: (instance) => RESULTS.flatMap((result) => byLane(instance, metrics[result], { result })),
  },
  hookjet_dead_letters_total: {
    help: "Deliveries that went to a dead letter or a fallback.",
    read: (instance) => byLane(instance, metrics.deadLettered),
  },
  hookjet_requests_in_flight: {
    help: "Verified requests that are being handled.",
    read: ({ requests }) => [[requests.used]],
  },
  hookjet_requests_limit: {
    help: "The number in flight at which requests are answered with busy.",
    read: ({ requests }) => [[requests.size]],
  },
  hookjet_locks_held: {
    help: "Events that this instance is working on.",
    read: ({ engine }) => [[engine.ledger.locks.count]],
  },
  hookjet_destination_available: {
    help: "0 while a destination is known to be down or full.",
    read: ({ engine }) =>
      [...engine.flows.values()].flatMap(({ name: flow, targets }) =>
        [...targets.values()].map((target): Sample => [target.destination.hasRoom(), {
          flow,
          destination: target.name,
        }])
      ),
  },
  hookjet_nats_connected: {
    help: "1 while connected to NATS. Absent if no flow uses it.",
    read: ({ engine }) =>
      destinationsIn(engine.flows.values()).some((destination) => destination instanceof JetStream)
        ? [[engine.brokers.nats.link !== undefined]]
        : [],
  },
  hookjet_ledger_up: {
    help: "1 while Postgres holds this instance's lock sessions and answers its queries.",
    read: ({ engine }, gauges) => [[engine.ledger.locks.isReady && gauges !== undefined]],
  },
  hookjet_backlog_deliveries: {
    help: "Deliveries that wait for the retry loop, in the whole ledger.",
    read: (instance, gauges) => backlog(instance, gauges, ({ deliveries }) => deliveries),
  },
  hookjet_backlog_oldest_age_seconds: {
    help: "Time since the oldest event of the backlog was received.",
    read: (instance, gauges) =>
      backlog(instance, gauges, ({ oldest }) => Math.max(0, Date.now() - oldest.getTime()) / 1000),
  },
  hookjet_events_waiting: {
    help: "Events that wait for a person, in the whole ledger.",
    read: (instance, gauges) =>
      gauges
        ? [
          ...each(instance, WAITING_STATES).map(([flow, state]): Sample => [0, { flow, state }]),
          ...gauges.waiting.map(({ flow, state, events }): Sample => [events, { flow, state }]),
        ]
        : [],
  },
  hookjet_secret_problems: {
    help: "Secrets of a flow that are missing or unusable.",
    read: ({ engine }) =>
      [...engine.flows.values()].map((flow): Sample => [
        [flow.sender, ...destinationsIn([flow])].flatMap(({ secretProblems }) => secretProblems).length,
        { flow: flow.name },
      ]),
  },
  hookjet_reload_succeeded: {
    help: "0 from a failed reload until the next good one.",
    read: () => [[metrics.reloadSucceeded]],
  },
  hookjet_retry_loop_enabled: {
    help: "0 if HOOKJET_RETRY_LOOP is false.",
    read: ({ settings }) => [[settings.HOOKJET_RETRY_LOOP]],
  },
  hookjet_build_info: {
    help: "Always 1, with the version and the runtime as labels.",
    read: () => [[1, { version: VERSION, runtime: RUNTIME }]],
  },
  process_resident_memory_bytes: {
    help: "Resident memory of the process.",
    read: () => [[process.memoryUsage().rss]],
  },
};

type Pair = readonly [flow: string, label: string];

function each({ engine }: Instance, labels: readonly string[]): Pair[] {
  return [...engine.flows.keys()].flatMap((flow) => labels.map((label): Pair => [flow, label]));
}

function lanes({ engine }: Instance): Lane[] {
  return [...engine.flows.values()].flatMap(({ name: flow, targets }) =>
    [...targets.keys()].map((destination) => ({ flow, destination }))
  );
}

/** `expected` start at zero, since Prometheus sees no increase in a series that first appears at 1. */
function counted(tally: Tally, name: string, expected: Pair[], more: Record<string, string> = {}): Sample[] {
  return [...expected.map((pair) => [...pair, 0] as const), ...tally]
    .map(([flow, label, count]) => [count, { flow, [name]: label, ...more }]);
}

function byLane(instance: Instance, tally: Tally, more?: Record<string, string>): Sample[] {
  const expected = lanes(instance).map(({ flow, destination }): Pair => [flow, destination]);
  return counted(tally, "destination", expected, more);
}

function anomalies(instance: Instance, wanted: string): Sample[] {
  return counted(metrics.anomalies, "kind", each(instance, [wanted]))
    .filter(([, labels]) => labels!.kind === wanted).map((
      [count, labels],
    ) => [count, { flow: labels!.flow! }]);
}

function backlog(
  instance: Instance,
  gauges: Gauges | undefined,
  measure: (lane: LaneSize) => number,
): Sample[] {
  const labels = ({ flow, destination }: Lane): Record<string, string> => (
    {
      flow,
      destination,
      configured: String(instance.engine.flows.get(flow)?.targets.has(destination) === true),
    }
  );
  if (!gauges) return [];
  return [
    ...lanes(instance).map((lane): Sample => [0, labels(lane)]),
    ...gauges.lanes.map((lane): Sample => [measure(lane), labels(lane)]),
  ];
}
