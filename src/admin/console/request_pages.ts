// The pages about single requests, which need not have become events: refusals and inspections.
import { Buffer } from "node:buffer";
import { html } from "hono/html";
import type { RefusalRecord } from "../../core/refusals.ts";
import { formatBytes, printable } from "../../core/text.ts";
import type { Inspection, InspectionSummary } from "../../ledger/inspection_views.ts";
import { flowSelect } from "./events_page.ts";
import type { Page } from "./layout.ts";
import {
  ago,
  card,
  code,
  type Content,
  emptyState,
  facts,
  type Html,
  outcomeBadge,
  pager,
  panel,
  postButton,
  type Query,
  table,
  utc,
} from "./parts.ts";
import { bodyText, headerList } from "./payload.ts";
import type { Visitor } from "./session.ts";

function flowFilter(visitor: Visitor, { flow }: Query): Html {
  return html`<form class="tools">${flowSelect(visitor, flow)}<button class="button">Filter</button></form>`;
}

function eventLink(id: string | null | undefined, text: Content): Content {
  return id && html`<a href="/events/${id}">${text}</a>`;
}

export function refusalsPage(visitor: Visitor, query: Query, refusals: RefusalRecord[]): Page {
  const rows = refusals.map(({ at, flow, path, status, outcome, message, deliveryId, id }) => [
    html`<span class="subject">${code(path)}<small>${deliveryId}</small></span>`,
    outcomeBadge(status, outcome),
    flow,
    html`<span class="cause">${message && printable(message)} ${eventLink(id, "See the event")}</span>`,
    ago(at),
  ]);
  const nothing = emptyState(
    "check",
    "No refusals",
    "This instance has turned no request away since it started.",
  );
  return {
    section: "Refusals",
    title: "Refusals",
    lead: "The latest requests of each kind that this instance did not accept. The list is kept in memory.",
    tools: flowFilter(visitor, query),
    body: panel(rows.length > 0 ? table(["Request", "Outcome", "Flow?", "Cause", "When"], rows) : nothing),
  };
}

export function inspectionsPage(
  visitor: Visitor,
  query: Query,
  { inspections, next }: { inspections: InspectionSummary[]; next?: string },
): Page {
  const rows = inspections.map(({ id, at, flow, method, path, status, outcome, sizeBytes, eventId }) => [
    html`<span class="subject">${code(printable(`${method} ${path}`))}</span>`,
    outcomeBadge(status, outcome),
    flow,
    formatBytes(sizeBytes),
    eventLink(eventId, code(eventId?.slice(0, 8))),
    ago(at.getTime()),
    visitor.access.scopes.includes("payload") && postButton(`/inspections/${id}`, visitor.csrf, "Open"),
  ]);
  const nothing = emptyState(
    "eye",
    "Nothing sampled",
    html`Add ${code("inspect: { sample: 0.1 }")} to a flow to keep a tenth of its requests here.`,
  );
  return {
    section: "Inspections",
    title: "Inspections",
    lead: "Sampled requests with hookjet's replies. Opening one needs the payload scope, and is recorded.",
    tools: flowFilter(visitor, query),
    body: [
      panel(
        rows.length > 0 ? table(["Request", "Reply", "Flow", "Size?", "Event?", "When", ""], rows) : nothing,
      ),
      pager("/inspections", query, next),
    ],
  };
}

export function inspectionPage(inspection: Inspection): Page {
  const { id, at, flow, method, path, status, outcome, headers, body, sizeBytes, reply, eventId } =
    inspection;
  const details = facts([
    ["Received", utc(at.getTime())],
    ["Size", formatBytes(sizeBytes)],
    ["Event", eventLink(eventId, code(eventId ?? undefined))],
  ]);
  return {
    section: "Inspections",
    title: `Inspection ${id}`,
    heading: [code(printable(`${method} ${path}`)), outcomeBadge(status, outcome)],
    lead: `Inspection ${id} of ${flow}`,
    body: html`
      <div class="columns">
        <div>${card("Body", bodyText(body, sizeBytes))}${card("Reply", bodyText(Buffer.from(reply)))}</div>
        <div>
          ${card("Details", details)}
          ${card("Headers", headerList(headers))}
        </div>
      </div>
    `,
  };
}
