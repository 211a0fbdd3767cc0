import { html } from "hono/html";
import type { EventState, Payload } from "../../core/event.ts";
import { formatBytes } from "../../core/text.ts";
import type { DeliveryView, EventStory } from "../../recovery/mod.ts";
import { actionDialogs } from "./dialogs.ts";
import type { Page } from "./layout.ts";
import {
  ago,
  card,
  code,
  type Content,
  emptyState,
  facts,
  type Html,
  icon,
  link,
  notice,
  postButton,
  span,
  stateBadge,
  stateTone,
  utc,
} from "./parts.ts";
import { bodyText, headerList } from "./payload.ts";
import type { Visitor } from "./session.ts";
import { receiptText, timeline } from "./timeline.ts";

const ADVICE: Partial<Record<EventState, string>> = {
  failed: "hookjet has stopped trying. Mend the destination, then replay the event.",
  unknown:
    "A try may have arrived without a confirmation. Check the destination, then resolve or replay the event.",
  retrying: "hookjet keeps trying by itself. A replay tries at once.",
};

/** `result` says what became of the action that led here. */
export function eventPage(
  visitor: Visitor,
  event: EventStory,
  { payload, result }: { payload?: Payload; result?: Content },
): Page {
  const { state, flow, type, rejection, deliveries } = event;
  const advice = event.flowGone
    ? `The flow ${flow} is no longer configured, so nothing delivers this event.`
    : state === "rejected"
    ? `Rejected as ${rejection?.cause}: ${rejection?.message}`
    : ADVICE[state];
  return {
    section: "Events",
    title: event.senderId,
    heading: [code(event.senderId), stateBadge(state)],
    lead: html`${type ?? "An event"} in <a href="${link("/events", { flow })}">${flow}</a>, received ${
      ago(event.receivedAt)
    }`,
    tools: actionDialogs(visitor, { event }),
    body: html`
      ${result || (advice && notice(stateTone(state), advice))}
      <div class="columns">
        <div>${card("Timeline", timeline(event))}${payloadCard(visitor, event, payload)}</div>
        <div>${deliveries.length > 0 && card("Destinations", deliveries.map(destination))}${card(
          "Details",
          details(event),
        )}</div>
      </div>
    `,
  };
}

function details(
  { id, senderId, type, tenant, receivedAt, sizeBytes, round, acknowledged }: EventStory,
): Html {
  const search = (name: string, value?: string): Content =>
    value && html`<a href="${link("/events", { [name]: value })}">${value}</a>`;
  return facts([
    ["hookjet's id", code(id)],
    ["Sender's id", code(senderId)],
    ["Type", search("type", type)],
    ["Tenant", search("tenant", tenant)],
    ["Received", utc(receivedAt)],
    ["Size", formatBytes(sizeBytes)],
    ["Round", round],
    ["Answered 2xx", acknowledged ? "Yes" : "No"],
  ]);
}

function destination(
  { name, state, tries, nextTryAt, receipt, errors, messageId, gone }: DeliveryView,
): Html {
  const rows = facts([
    ["Tries", tries],
    [
      "Next try",
      gone
        ? "None: it is no longer in the flow"
        : nextTryAt && (nextTryAt > Date.now() ? `in ${span(nextTryAt - Date.now())}` : "due"),
    ],
    ["Receipt", receipt && receiptText(receipt)],
    ["Last error", state !== "delivered" && errors?.at(-1)?.message],
    ["Message id", code(messageId)],
  ]);
  return html`<div class="destination"><h3>${name}${stateBadge(state)}</h3>${rows}</div>`;
}

function payloadCard(
  { access, csrf }: Visitor,
  { id, state, bodyKept }: EventStory,
  payload: Payload | undefined,
): Html {
  const button = (path: string, label: Content): Html => postButton(`/events/${id}/${path}`, csrf, label);
  if (payload) {
    const body = html`<div id="payload">${headerList(payload.headers)}${bodyText(payload.body)}</div>`;
    return card("Payload", body, button("download", [icon("download"), "Download exact bytes"]));
  }
  if (state === "erased") return card("Payload", emptyState("cross", "Erased", "Only this marker is left."));
  if (!bodyKept) {
    return card("Payload", emptyState("cross", "Not kept", "It was pruned, or its flow keeps no bodies."));
  }
  return access.scopes.includes("payload")
    ? card(
      "Payload",
      emptyState("lock", "Hidden until you ask", "Each read is recorded in the timeline."),
      button("payload#payload", [icon("eye"), "Show payload"]),
    )
    : card("Payload", emptyState("lock", "Hidden", "Reading it needs a token with the payload scope."));
}
