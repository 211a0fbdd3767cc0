import { type FixedReply, isSuccess, type Outcome, OUTCOMES, type Verdict } from "../core/outcomes.ts";
import type { Backoff, Destination } from "../destinations/destination.ts";
import { createDestination, defaultBackoff, type Resources } from "../destinations/mod.ts";
import { Webhook } from "../destinations/webhook.ts";
import { createSender } from "../senders/mod.ts";
import type { Sender, View } from "../senders/sender.ts";
import type { FlowConfig, TargetConfig } from "./flow_schema.ts";
import type { PayloadCheck } from "./payload_schema.ts";
import { type Condition, matches, parseWhen } from "./when.ts";

/** The destination name under which a flow's `http_request` is recorded. */
export const UPSTREAM = "http_request";

/** A destination, with what one flow says about it. */
export interface Target {
  name: string;
  destination: Destination;
  when: Condition[];
  async: boolean;
  backoff: Backoff;
  /** A try that may have arrived waits for a person. */
  holdUnknown: boolean;
  /** False for an upstream, which only its sender or a person may try again. */
  automatic: boolean;
  deadLetter?: Destination;
}

export interface Flow {
  name: string;
  /** With no trailing slash. */
  path: string;
  config: FlowConfig;
  sender: Sender;
  /** In the flow's order. */
  targets: ReadonlyMap<string, Target>;
  /** Where `on_error` sends what a destination failed to take. */
  fallback?: Destination;
  checkPayload?: PayloadCheck;
  /** The sender's headers that travel with a message. */
  forwardedHeaders: readonly string[];
  /** Those, and the ones that a replay needs to identify and route the event again. */
  keptHeaders: readonly string[];
}

export function senderOptions(config: FlowConfig): Omit<Parameters<typeof createSender>[1], "readSecrets"> {
  return { key: config.replay_guard?.key, forwardHeaders: config.forward_headers, batch: config.batch };
}

export function buildFlow(
  name: string,
  config: FlowConfig,
  resources: Resources,
  checkPayload?: PayloadCheck,
): Flow {
  const { readSecrets } = resources;
  const sender = createSender(config.source, { ...senderOptions(config), readSecrets });
  const targets = config.deliver.map((target) => buildTarget(target, resources));
  if (config.http_request) {
    targets.push({
      name: UPSTREAM,
      destination: new Webhook(config.http_request, readSecrets, {
        keepReply: config.respond === "upstream",
      }),
      when: [],
      async: false,
      backoff: { forMs: 0, firstDelayMs: 0, maxDelayMs: 0 },
      holdUnknown: true,
      automatic: false,
    });
  }

  const forwardedHeaders = [
    ...new Set(["content-type", "traceparent", "tracestate", ...sender.forwardedHeaders]),
  ];
  const routingHeaders = targets.flatMap(({ when }) =>
    when.flatMap(({ selector }) => selector?.header ?? [])
  );
  return {
    name,
    path: (config.path ?? `/hooks/${name}`).replace(/\/$/, ""),
    config,
    sender,
    targets: new Map(targets.map((target) => [target.name, target])),
    fallback: config.on_error?.fallback && createDestination(config.on_error.fallback, resources),
    checkPayload,
    forwardedHeaders,
    keptHeaders: [...new Set([...forwardedHeaders, ...sender.identityHeaders, ...routingHeaders])],
  };
}

function buildTarget(config: TargetConfig, resources: Resources): Target {
  const { retry = {} } = config;
  const usual = defaultBackoff(config);
  const firstDelayMs = retry.first_delay ?? usual.firstDelayMs;
  return {
    name: config.name,
    destination: createDestination(config, resources),
    when: parseWhen(config.when ?? {}),
    async: config.delivery_mode === "async",
    backoff: {
      forMs: retry.for === "forever" ? Infinity : retry.for ?? usual.forMs,
      firstDelayMs,
      maxDelayMs: retry.max_delay ?? Math.max(usual.maxDelayMs, firstDelayMs),
    },
    holdUnknown: retry.on_unknown === "hold",
    automatic: true,
    deadLetter: config.dead_letter && createDestination(config.dead_letter, resources),
  };
}

/** The names of the destinations whose `when` an event meets. */
export function matchingTargets(flow: Flow, view: View, type: string | undefined): string[] {
  const names: string[] = [];
  for (const { name, when } of flow.targets.values()) if (matches(when, view, type)) names.push(name);
  return names;
}

/** Every destination of these flows, dead letters and fallbacks too. */
export function destinationsIn(flows: Iterable<Flow>): Destination[] {
  return [...flows].flatMap(({ targets, fallback }) =>
    [...targets.values()].flatMap(({ destination, deadLetter }) => [destination, deadLetter]).concat(fallback)
  ).filter((destination) => destination !== undefined);
}

/** The flow's own reply for a verdict, if it has one. */
export function customReply(flow: Flow | undefined, verdict: Verdict): Partial<FixedReply> | undefined {
  const responses: Partial<Record<Outcome, Partial<FixedReply>>> | undefined = flow?.config.responses;
  return verdict.fixed ?? responses?.[verdict.outcome];
}

/** The status that the sender gets: the flow's choice, else the provider's wish, else the response table's. */
export function statusOf(flow: Flow | undefined, verdict: Verdict): number {
  const usual = verdict.status ?? OUTCOMES[verdict.outcome].status;
  const custom = customReply(flow, verdict);
  if (custom?.status) return custom.status;
  const wished = isSuccess(usual) ? flow?.sender.successStatus : undefined;
  // A 204 would drop the body that the flow asked for.
  return wished === 204 && custom?.body !== undefined ? 200 : wished ?? usual;
}
