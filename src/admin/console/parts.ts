// The small pieces that pages are made of. `html` escapes every value, and nothing here or in a page bypasses it.
import { html } from "hono/html";
import type { DeliveryState, EventState } from "../../core/event.ts";
import { type Outcome, OUTCOMES } from "../../core/outcomes.ts";

export type Html = ReturnType<typeof html>;
export type Content = Html | string | number | false | undefined | null | readonly Content[];
export type Tone = "good" | "busy" | "warn" | "bad" | "quiet";
export type Fact = readonly [name: string, value: Content];
export type Query = Record<string, string | undefined>;

const STATE_TONES: Record<EventState | DeliveryState, Tone> = {
  delivered: "good",
  running: "busy",
  queued: "busy",
  pending: "busy",
  retrying: "warn",
  unknown: "warn",
  dead_lettered: "warn",
  failed: "bad",
  rejected: "bad",
  filtered: "quiet",
  resolved: "quiet",
  dismissed: "quiet",
  erased: "quiet",
};
const KIND_TONES = { accepted: "good", refused: "warn", kept: "bad", deferred: "bad" } as const;

/** Paths on a 24 by 24 grid, drawn with a stroke. */
const ICONS = {
  chart: "M5 20v-7M12 20V5M19 20V9",
  list: "M9 6h11M9 12h11M9 18h11M4 6h.5M4 12h.5M4 18h.5",
  eye:
    "M2.5 12S6 5.5 12 5.5 21.5 12 21.5 12 18 18.5 12 18.5 2.5 12 2.5 12ZM12 9.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5Z",
  barred: "M12 3.5a8.5 8.5 0 1 0 0 17 8.5 8.5 0 0 0 0-17ZM6 6l12 12",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13ZM15.5 15.5 20 20",
  replay: "M4 5v5h5M4.5 10A8 8 0 1 1 5 15.5",
  check: "m5 12.5 4.5 4.5L19 7.5",
  cross: "M6 6l12 12M18 6 6 18",
  lock: "M6 11h12v9H6ZM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  download: "M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 20h14",
  alert: "M12 4 3 19.5h18ZM12 10v4m0 2.7v.1",
} as const;
export type IconName = keyof typeof ICONS;

export function icon(name: IconName): Html {
  return html`
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d="${ICONS[name]}" />
    </svg>
  `;
}

export function badge(tone: Tone, text: string): Html {
  return html`<span class="badge ${tone}">${text}</span>`;
}

export function stateTone(state: EventState | DeliveryState): Tone {
  return STATE_TONES[state];
}

export function stateBadge(state: EventState | DeliveryState): Html {
  return badge(STATE_TONES[state], state.replace("_", " "));
}

export function outcomeTone(outcome: Outcome): Tone {
  return KIND_TONES[OUTCOMES[outcome].kind];
}

export function outcomeBadge(status: number, outcome: Outcome): Html {
  return badge(outcomeTone(outcome), `${status} ${outcome}`);
}

export function number(value: number): string {
  return value.toLocaleString("en");
}

export function plural(value: number, noun: string): string {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** A length of time in its largest whole unit. */
export function span(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86_400)} d`;
}

export function utc(at: number): string {
  return new Date(at).toISOString().slice(0, 19).replace("T", " ");
}

export function ago(at: number): Html {
  return html`<time title="${utc(at)} UTC">${span(Date.now() - at)} ago</time>`;
}

/** A path with those of the query's values that are set. */
export function link(path: string, query: Query = {}): string {
  const text = new URLSearchParams(Object.entries(query).filter(([, value]) => value) as string[][])
    .toString();
  return text ? `${path}?${text}` : path;
}

export function hidden(fields: Query): Html[] {
  return Object.entries(fields).filter(([, value]) => value).map(([name, value]) =>
    html`<input type="hidden" name="${name}" value="${value}">`
  );
}

/** `chosen` is offered even if it is not among `choices`, so that the form keeps a filter from a link. */
export function select(name: string, label: string, choices: Record<string, string>, chosen = ""): Html {
  const entries = Object.entries(Object.hasOwn(choices, chosen) ? choices : { ...choices, [chosen]: chosen });
  const options = entries.sort(([a], [b]) => Number(b === "") - Number(a === "")).map(([value, text]) =>
    html`<option value="${value}" ${value === chosen && "selected"}>${text}</option>`
  );
  return html`<select name="${name}" aria-label="${label}">${options}</select>`;
}

export function choicesOf(all: string, values: readonly string[]): Record<string, string> {
  return Object.fromEntries([["", all], ...values.map((value) => [value, value])]);
}

export function emptyState(name: IconName, title: string, text: Content): Html {
  return html`<div class="empty">${icon(name)}<h2>${title}</h2><p>${text}</p></div>`;
}

export function notice(tone: Tone, text: Content): Html {
  return html`<div class="notice ${tone}" role="status">${
    icon(tone === "good" ? "check" : "alert")
  }<p>${text}</p></div>`;
}

export function card(title: string, body: Content, aside?: Content): Html {
  return html`<section class="card"><header><h2>${title}</h2>${aside}</header>${body}</section>`;
}

/** Rows whose value is missing are left out. */
export function facts(rows: readonly Fact[], kind: "facts" | "counts" = "facts"): Html {
  const items = rows.filter(([, value]) => value || value === 0).map(([name, value]) =>
    html`
      <div>
        <dt>${name}</dt>
        <dd>${value}</dd>
      </div>
    `
  );
  return html`<dl class="${kind}">${items}</dl>`;
}

/** A card with no heading. */
export function panel(body: Content): Html {
  return html`<section class="card">${body}</section>`;
}

/** A form and not a link, so that no other site can put a read into the action log in a visitor's name. */
export function postButton(path: string, csrf: string, label: Content): Html {
  return html`
    <form method="post" action="${path}">
      ${hidden({ csrf })}
      <button class="button small">${label}</button>
    </form>
  `;
}

export function code(text: string | undefined): Content {
  return text && html`<code>${text}</code>`;
}

/** On a narrow screen each row becomes a block, without the columns that are named with a final `?`. */
export function table(columns: readonly string[], rows: readonly (readonly Content[])[]): Html {
  const kinds = columns.map((name) => name.endsWith("?") ? "minor" : "");
  const head = columns.map((name) => html`<th>${name.replace("?", "")}</th>`);
  const body = rows.map((cells) =>
    html`<tr>${cells.map((cell, index) => html`<td class="${kinds[index]}">${cell}</td>`)}</tr>`
  );
  return html`
    <table>
      <thead>
        <tr>${head}</tr>
      </thead>
      <tbody>${body}</tbody>
    </table>
  `;
}

export function pager(path: string, { cursor, ...query }: Query, next: string | undefined): Content {
  return (cursor || next) && html`
    <nav class="pager" aria-label="Pages">
      ${cursor && html`<a class="button" href="${link(path, query)}">Newest</a>`}
      ${next && html`<a class="button" href="${link(path, { ...query, cursor: next })}">Older</a>`}
    </nav>
  `;
}
