// The replay, resolve and dismiss forms. They are popovers, which a browser opens without any script.
import { randomUUID } from "node:crypto";
import { html } from "hono/html";
import { type EventStory, UNFINISHED_STATES } from "../../recovery/mod.ts";
import { choicesOf, type Content, hidden, type Html, icon, type Query, select } from "./parts.ts";
import type { Visitor } from "./session.ts";

export const VERBS = {
  replay: {
    label: "Replay",
    done: "Replayed",
    icon: "replay",
    about: "Delivers from the ledger to each destination that has not confirmed.",
  },
  resolve: {
    label: "Resolve",
    done: "Resolved",
    icon: "check",
    about: "Records that it was seen to by other means. Retries stop.",
  },
  dismiss: {
    label: "Dismiss",
    done: "Dismissed",
    icon: "cross",
    about: "Records that it is not wanted. Retries stop.",
  },
} as const;
export type Verb = keyof typeof VERBS;
export const VERB_NAMES = Object.keys(VERBS) as Verb[];

type Subject = { event: EventStory; filter?: undefined } | { filter: Query; event?: undefined };

export function actionDialogs(visitor: Visitor, subject: Subject): Content {
  const { event } = subject;
  if (!visitor.access.scopes.includes("replay")) return false;
  const isUnfinished = !event || UNFINISHED_STATES.some((state) => state === event.state);
  const canReplay = !event || (event.bodyKept && !event.flowGone && event.state !== "erased");
  return VERB_NAMES.filter((verb) => verb === "replay" ? canReplay : isUnfinished)
    .map((verb) => dialog(visitor, subject, verb, Boolean(event) && isUnfinished && verb === "replay"));
}

function dialog(visitor: Visitor, subject: Subject, verb: Verb, isPrimary: boolean): Html {
  const { event, filter } = subject;
  const { label, about, icon: picture } = VERBS[verb];
  const action = event ? `/events/${event.id}/${verb}` : `/bulk/${verb}`;
  const needsNote = verb === "resolve";
  return html`
    <button class="button ${isPrimary && "primary"}" popovertarget="${verb}">
      ${icon(picture)}${label}${filter && " all"}
    </button>
    <form class="dialog" id="${verb}" popover method="post" action="${action}">
      <h2>${label} ${event ? "this event" : "every match"}</h2>
      <p class="muted">${about}${filter && " You see a count before anything changes."}</p>
      ${hidden({ ...filter, csrf: visitor.csrf, key: event && randomUUID() })}
      ${event && destinationField(visitor, event, verb)}
      ${verb === "replay" && replayFields(event)}
      <label class="field">
        ${needsNote ? "Note" : "Note (optional)"}
        <input name="note" maxlength="1000" placeholder="Kept in the timeline" ${needsNote && "required"}>
      </label>
      <div class="buttons">
        <button class="button" type="button" popovertarget="${verb}" popovertargetaction="hide">Cancel</button>
        <button class="button primary">${event ? `${label} event` : "Count"}</button>
      </div>
    </form>
  `;
}

function destinationField({ instance }: Visitor, { flow, deliveries }: EventStory, verb: Verb): Content {
  const names = verb === "replay"
    ? [...instance.engine.flows.get(flow)!.targets.keys()]
    : deliveries.map(({ name }) => name);
  return names.length > 1 &&
    html`<label class="field">Destination ${
      select("destination", "Destination", choicesOf("All of this event's", names))
    }</label>`;
}

function replayFields(event: EventStory | undefined): Content {
  const has = (...states: string[]): boolean =>
    !event || [event, ...event.deliveries].some(({ state }) => states.includes(state));
  const box = (name: string, title: string, text: string): Html =>
    html`
      <label
        class="choice"><input type="checkbox" name="${name}"><span>${title}<small>${text}</small></span></label>
    `;
  return [
    has("delivered", "resolved", "dismissed") &&
    box(
      "again",
      "Repeat what is confirmed or closed",
      "Starts a new round. Consumers get the event a second time.",
    ),
    has("unknown", "running") &&
    box(
      "acceptDuplicateRisk",
      "Accept the risk of a duplicate",
      "Repeats a try whose outcome is unknown. It may have arrived.",
    ),
  ];
}
