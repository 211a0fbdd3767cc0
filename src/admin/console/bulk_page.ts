import { html } from "hono/html";
import { printable } from "../../core/text.ts";
import { type Problem, PROBLEMS, type ReplaySummary } from "../../recovery/mod.ts";
import type { Done } from "../actions.ts";
import { type Verb, VERBS } from "./dialogs.ts";
import type { Page } from "./layout.ts";
import {
  card,
  code,
  type Content,
  type Fact,
  facts,
  hidden,
  type Html,
  link,
  notice,
  number,
  plural,
  type Query,
  table,
} from "./parts.ts";

type Summary = Done["result"] & Partial<ReplaySummary>;

/** The count that comes before a bulk action, or its result. `form` is sent again to confirm, or to carry on. */
export function bulkPage(verb: Verb, filter: Query, form: Query, summary: Summary): Page {
  const { label, done, about } = VERBS[verb];
  const { dryRun, interrupted, changed, examples, confirm = form.confirm } = summary;
  const events = plural(changed, "event");
  const submit = dryRun ? changed > 0 && `${label} ${events}` : interrupted && "Carry on";
  const leave = dryRun && submit ? "Cancel" : "Back to the events";
  const troubles = examples.map(({ id, senderId, message }) => [
    html`<a class="subject" href="/events/${id}">${code(senderId)}</a>`,
    message,
  ]);
  return {
    section: "Events",
    title: !dryRun ? `${done} ${events}` : changed > 0 ? `${label} ${events}?` : `Nothing to ${verb}`,
    lead: dryRun && `${about} Events that arrive from now on are left alone.`,
    body: html`
      <div class="narrow">
        ${verdict(summary)}
        ${card("Selection", selection(filter, form))}
        ${card(dryRun ? "Count" : "Result", counts(dryRun ? `To ${verb}` : done, summary))}
        ${troubles.length > 0 && card("The first problems", table(["Event", "Problem"], troubles))}
        <form class="buttons" method="post" action="/bulk/${verb}">
          ${hidden({ ...form, confirm })}
          <a class="button" href="${link("/events", filter)}">${leave}</a>
          ${submit && html`<button class="button primary">${submit}</button>`}
        </form>
      </div>
    `,
  };
}

function verdict({ dryRun, interrupted, ok, backfilled = 0 }: Summary): Content {
  if (dryRun) {
    // The list that led here shows only the events that have the destination already.
    const text = `This includes ${
      plural(backfilled, "event")
    } that never had this destination, and will get it.`;
    return backfilled > 0 && notice("warn", text);
  }
  if (interrupted) {
    return notice("warn", "Time ran out, or this instance is stopping. Carry on to do the rest.");
  }
  return ok ? notice("good", "Done, with no problem.") : notice("bad", "Some events had a problem.");
}

function selection(filter: Query, { again, acceptDuplicateRisk, note }: Query): Html {
  return facts([
    ...Object.keys(filter).map((name): Fact => [capital(name), code(printable(filter[name]!))]),
    ["Confirmed ones too", again && "Yes, as a new round"],
    ["Unknown ones too", acceptDuplicateRisk && "Yes, at the risk of duplicates"],
    ["Note", note],
  ]);
}

function counts(changedLabel: string, { matched, changed, problems }: Summary): Html {
  const found = Object.keys(problems) as Problem[];
  return facts([
    ["Looked at", number(matched)],
    [changedLabel, number(changed)],
    ...found.map((problem): Fact => [capital(PROBLEMS[problem]), number(problems[problem]!)]),
  ], "counts");
}

function capital(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
