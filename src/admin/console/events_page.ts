import { html } from "hono/html";
import { mayUseFlow } from "../../core/access.ts";
import { EVENT_STATES } from "../../core/event.ts";
import { WAITING_STATES } from "../../ledger/gauges.ts";
import type { EventView, SearchPage } from "../../recovery/mod.ts";
import { actionDialogs } from "./dialogs.ts";
import type { Page } from "./layout.ts";
import {
  ago,
  choicesOf,
  code,
  type Content,
  emptyState,
  type Html,
  icon,
  notice,
  pager,
  panel,
  type Query,
  select,
  stateBadge,
  stateTone,
  table,
} from "./parts.ts";
import type { Visitor } from "./session.ts";

const COLUMNS = ["Event", "State", "Flow", "Tenant?", "Destinations?", "Received"];
const STATES = {
  "": "Any state",
  [WAITING_STATES.join(",")]: "Needs a person",
  "queued,retrying": "In the backlog",
  unfinished: "Unfinished",
  ...Object.fromEntries(EVENT_STATES.map((state) => [state, state])),
};
const AGES = {
  "": "Any time",
  "15m": "Last 15 minutes",
  "1h": "Last hour",
  "24h": "Last 24 hours",
  "7d": "Last 7 days",
};

export function flowSelect({ instance, access }: Visitor, chosen: string | undefined): Html {
  const names = [...instance.engine.flows.keys()].filter((name) => mayUseFlow(access, name));
  return select("flow", "Flow", choicesOf("All flows", names), chosen);
}

/** `found` is a message where the filter was refused, so that it can be corrected in place. */
export function eventsPage(visitor: Visitor, query: Query, found: SearchPage | string): Page {
  const { cursor: _cursor, limit: _limit, ...filter } = query;
  const isFiltered = Object.keys(filter).length > 0;
  const events = typeof found === "string" ? [] : found.events;
  const nothing = isFiltered
    ? emptyState(
      "search",
      "No event matches",
      html`
        Ids must match exactly. A request that failed verification leaves no event: look under <a
          href="/refusals">Refusals</a>.
      `,
    )
    : emptyState(
      "list",
      "No events yet",
      html`Verified requests appear here. Send a test with ${code("hookjet send FLOW")}.`,
    );
  return {
    section: "Events",
    title: "Events",
    lead: "Every verified webhook, newest first.",
    tools: isFiltered && events.length > 0 && actionDialogs(visitor, { filter }),
    body: [
      filterForm(visitor, filter, isFiltered),
      typeof found === "string" ? notice("bad", found) : [
        panel(events.length === 0 ? nothing : table(COLUMNS, events.map(row))),
        pager("/events", query, found.next),
      ],
    ],
  };
}

function filterForm(visitor: Visitor, filter: Query, isFiltered: boolean): Html {
  const more = [
    ["type", "Type", "invoice.paid"],
    ["tenant", "Tenant", "Account or shop"],
    ["destination", "Destination", "Its name in the flow"],
    ["until", "Before", "2026-03-01 14:00, or 2h"],
    ...visitor.access.scopes.includes("payload") ? [["text", "Text in the body", "Exact text; audited"]] : [],
  ] as [string, string, string][];
  const fields = more.map(([name, label, hint]) =>
    html`
      <label class="field">
        ${label}
        <input name="${name}" value="${filter[name]}" placeholder="${hint}">
      </label>
    `
  );
  return html`
    <form class="filters" action="/events" role="search">
      <div class="row">
        <label class="search">
          ${icon("search")}
          <input name="id" value="${filter.id}" aria-label="Event id" placeholder="Sender's id, or hookjet's">
        </label>
        ${flowSelect(visitor, filter.flow)}
        ${select("state", "State", STATES, filter.state)}
        ${select("since", "Since", AGES, filter.since)}
        <button class="button primary">Search</button>
        ${isFiltered && html`<a class="button" href="/events">Clear</a>`}
      </div>
      <details ${more.some(([name]) => filter[name]) && "open"}>
        <summary>More filters</summary>
        <div class="row">${fields}</div>
      </details>
    </form>
  `;
}

function row({ id, senderId, type, state, flow, tenant, deliveries, receivedAt }: EventView): Content[] {
  return [
    html`<a class="subject" href="/events/${id}"><code>${senderId}</code>${
      type && html`<small>${type}</small>`
    }</a>`,
    stateBadge(state),
    flow,
    html`<span class="clip muted">${tenant}</span>`,
    deliveries.map(({ name, state }) =>
      html`<span class="dot ${stateTone(state)}" title="${state}">${name}</span>`
    ),
    ago(receivedAt),
  ];
}
