import { html } from "hono/html";
import { printable } from "../../core/text.ts";
import { type Problem, PROBLEMS } from "../../recovery/mod.ts";
import type { Done } from "../actions.ts";
import { type Verb, VERBS } from "./dialogs.ts";
import type { Page } from "./layout.ts";
import {
  card,
  code,
  type Content,
  facts,
  hidden,
  link,
  notice,
  number,
  plural,
  type Query,
  table,
} from "./parts.ts";

/** The count that comes before a bulk action, or its result. `form` is sent again to confirm, or to carry on. */
export function bulkPage(verb: Verb, filter: Query, form: Query, summary: Done["result"]): Page {
  const { label, done, about } = VERBS[verb];
  const { dryRun, interrupted, matched, changed, problems, examples, confirm = form.confirm } = summary;
  const events = plural(changed, "event");
  const submit = dryRun ? changed > 0 && `${label} ${events}` : interrupted && "Carry on";
  const rows = facts([
    ...Object.entries(filter).map((
      [name, value],
    ): [string, Content] => [capital(name), code(printable(value!))]),
    ["Confirmed ones too", form.again && "Yes, as a new round"],
    ["Unknown ones too", form.acceptDuplicateRisk && "Yes, at the risk of duplicates"],
    ["Note", form.note],
  ]);
  const counts: [string, number][] = [
    ["Looked at", matched],
    [dryRun ? `To ${verb}` : done, changed],
    ...Object.entries(problems).map((
      [problem, count],
    ): [string, number] => [capital(PROBLEMS[problem as Problem]), count]),
  ];
  const buttons = html`
    <form class="buttons" method="post" action="/bulk/${verb}">
      ${hidden({ ...form, confirm })}
      <a class="button" href="${link("/events", filter)}">${dryRun && submit
        ? "Cancel"
        : "Back to the events"}</a>
      ${submit && html`<button class="button primary">${submit}</button>`}
    </form>
  `;
  const troubles = examples.map((
    { id, senderId, message },
  ) => [html`<a class="subject" href="/events/${id}">${code(senderId)}</a>`, message]);
  return {
    section: "Events",
    title: !dryRun ? `${done} ${events}` : changed > 0 ? `${label} ${events}?` : `Nothing to ${verb}`,
    lead: dryRun && `${about} Events that arrive from now on are left alone.`,
    body: html`<div class="narrow">${[
      !dryRun &&
      (interrupted
        ? notice(
          "warn",
          "It stopped early, at the time limit or because this instance is stopping. Carrying on repeats nothing.",
        )
        : summary.ok
        ? notice("good", "Done, with no problem.")
        : notice("bad", "Some events had a problem.")),
      card("Selection", rows),
      card(
        dryRun ? "Count" : "Result",
        html`<dl class="counts">${
          counts.map(([name, count]) =>
            html`
              <div>
                <dt>${name}</dt>
                <dd>${number(count)}</dd>
              </div>
            `
          )
        }</dl>`,
      ),
      troubles.length > 0 && card("The first problems", table(["Event", "Problem"], troubles)),
      buttons,
    ]}</div>`,
  };
}

function capital(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
