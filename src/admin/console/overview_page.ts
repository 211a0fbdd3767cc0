import { html } from "hono/html";
import { WAITING_STATES } from "../../ledger/gauges.ts";
import type { Counts } from "../../ledger/traffic.ts";
import { type DestinationStatus, type FlowStatus, type Range, RANGES, type Traffic } from "../overview.ts";
import { NO_TRAFFIC } from "../traffic.ts";
import { chart, requestsIn } from "./chart.ts";
import type { Page } from "./layout.ts";
import {
  badge,
  code,
  type Content,
  emptyState,
  type Html,
  link,
  number,
  panel,
  plural,
  span,
  stateTone,
} from "./parts.ts";

const RANGE_WORDS: Record<Range, string> = { "1h": "hour", "24h": "24 hours", "7d": "7 days" };

const LEGEND = html`
  <ul class="legend">
    <li class="accepted">Accepted</li>
    <li class="warn" title="The request itself was at fault">Refused</li>
    <li class="bad" title="hookjet or a destination could not take the request">Failed</li>
    <li class="tries" title="A destination did not confirm a try">Failed tries</li>
  </ul>
`;

export function overviewPage(flows: FlowStatus[], traffic: Traffic): Page {
  const ranges = Object.keys(RANGES).map((range) =>
    html`<a href="${link("/", { range })}" aria-current="${String(range === traffic.range)}">${range}</a>`
  );
  const troubledFirst = flows.toSorted((a, b) => Number(hasOpenWork(b)) - Number(hasOpenWork(a)));
  return {
    section: "Overview",
    title: "Overview",
    lead: "Traffic and open work, across every instance.",
    tools: html`<nav class="segments" aria-label="Time range">${ranges}</nav>`,
    body: flows.length === 0
      ? panel(emptyState("chart", "No flows to show", "None of this token's flows is configured here."))
      : [
        tiles(flows, traffic),
        html`<div class="subhead"><h2>Flows</h2>${LEGEND}</div>`,
        html`<div class="flows">${troubledFirst.map((flow) => flowCard(flow, traffic))}</div>`,
      ],
  };
}

function hasOpenWork({ waiting, destinations }: FlowStatus): boolean {
  return sum([...Object.values(waiting), ...destinations.map(({ backlog }) => backlog)]) > 0;
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

function totalOf(buckets: readonly Counts[]): Counts {
  const total = { ...NO_TRAFFIC };
  for (const key of Object.keys(total) as (keyof Counts)[]) {
    total[key] = sum(buckets.map((counts) => counts[key]));
  }
  return total;
}

function tiles(flows: FlowStatus[], traffic: Traffic): Html {
  const total = totalOf(traffic.flows.flatMap(({ buckets }) => buckets));
  const requests = requestsIn(total);
  const lanes = flows.flatMap(({ destinations }) => destinations);
  const backlog = sum(lanes.map(({ backlog }) => backlog));
  const oldest = Math.min(...lanes.flatMap(({ oldestReceivedAt }) => oldestReceivedAt ?? []));
  const waiting = WAITING_STATES.map((state) => ({
    state,
    events: sum(flows.map((flow) => flow.waiting[state])),
  }))
    .filter(({ events }) => events > 0);
  const tile = (href: string, label: string, value: string, detail: string, tone = ""): Html =>
    html`
      <a class="card tile ${tone}" href="${href}">
        <span>${label}</span>
        <strong>${value}</strong>
        <small>${detail}</small>
      </a>
    `;

  return html`<div class="tiles">${[
    tile(
      link("/events", { since: traffic.range }),
      "Requests",
      number(requests),
      `in the last ${RANGE_WORDS[traffic.range]}`,
    ),
    tile(
      "/refusals",
      "Accepted",
      // Rounded down, so that 100% means all.
      requests === 0 ? "–" : `${Math.floor(10_000 * total.accepted / requests) / 100}%`,
      `${number(total.refused)} refused, ${number(total.failed)} failed`,
    ),
    tile(
      link("/events", { state: "queued,retrying" }),
      "Backlog",
      number(backlog),
      backlog > 0 ? `the oldest has waited ${span(Date.now() - oldest)}` : "nothing to retry",
      backlog > 0 ? "warn" : "",
    ),
    tile(
      link("/events", { state: WAITING_STATES.join(",") }),
      "Need a person",
      number(sum(waiting.map(({ events }) => events))),
      waiting.map(({ state, events }) => `${number(events)} ${state}`).join(", ") || "all clear",
      waiting.length > 0 ? "bad" : "",
    ),
  ]}</div>`;
}

function flowCard({ name, path, provider, waiting, destinations }: FlowStatus, traffic: Traffic): Html {
  const buckets = traffic.flows.find((flow) => flow.name === name)?.buckets ?? [];
  const total = totalOf(buckets);
  const states = WAITING_STATES.filter((state) => waiting[state] > 0).map((state) =>
    html`<a href="${link("/events", { flow: name, state })}">${
      badge(stateTone(state), `${number(waiting[state])} ${state}`)
    }</a>`
  );
  const silence = html`<p class="silence">No requests in the last ${RANGE_WORDS[traffic.range]}.${
    path && html`<span>Try ${code(`hookjet send ${name}`)}</span>`
  }</p>`;
  return html`
    <section class="card flow">
      <header>
        <div>
          <h3><a href="${link("/events", { flow: name })}">${name}</a>${states}</h3>
          <small>${path ? html`${provider} · ${path}` : "No longer configured"}</small>
        </div>
        <span class="muted">${plural(requestsIn(total), "request")}</span>
      </header>
      ${requestsIn(total) + total.failedTries > 0
        ? chart(name, buckets, traffic.since, traffic.bucketMs)
        : silence}
      <ul class="lanes">${destinations.map((destination) => lane(name, destination))}</ul>
    </section>
  `;
}

function lane(
  flow: string,
  { name, configured, available, backlog, oldestReceivedAt }: DestinationStatus,
): Html {
  const trouble: Content = !configured ? "in no flow" : !available && "down or full";
  const work = backlog > 0
    ? `${number(backlog)} in backlog, oldest ${span(Date.now() - oldestReceivedAt!)}`
    : "no backlog";
  const tone = trouble ? "bad" : backlog > 0 ? "warn" : "good";
  const href = link("/events", { flow, destination: name, state: backlog > 0 ? "unfinished" : undefined });
  return html`
    <li>
      <a class="dot ${tone}" href="${href}">${name}</a>
      <span class="muted">${trouble && `${trouble} · `}${work}</span>
    </li>
  `;
}
