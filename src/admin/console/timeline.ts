import { html } from "hono/html";
import type { Receipt, SenderAttempt } from "../../core/event.ts";
import type { Action, ActionKind, DeliveryView, EventStory } from "../../recovery/mod.ts";
import { type Html, outcomeTone, type Tone, utc } from "./parts.ts";

interface Moment {
  at: number;
  tone: Tone;
  title: string;
  detail?: string;
}

const DEEDS: Record<ActionKind, string> = {
  replay: "replayed it",
  replay_again: "started a new round",
  resolve: "resolved it",
  dismiss: "dismissed it",
  erase: "erased it",
  repair: "restored a lost message",
  read_payload: "read the payload",
};

export function receiptText({ stream, seq, status }: Receipt): string | undefined {
  return stream ? `Stream ${stream}, sequence ${seq}` : status ? `HTTP ${status}` : undefined;
}

/** The sender's attempts, hookjet's tries and people's actions, in the order in which they happened. */
export function timeline({ attempts, deliveries, actions }: EventStory): Html {
  const moments = [...attempts.map(ofAttempt), ...actions.map(ofAction), ...deliveries.flatMap(ofDelivery)];
  const items = moments.sort((a, b) => a.at - b.at).map(({ at, tone, title, detail }) =>
    html`
      <li class="${tone}">
        <div>
          <strong>${title}</strong>
          ${detail && html`<p>${detail}</p>`}
        </div>
        <time title="${new Date(at).toISOString()}">${utc(at)}</time>
      </li>
    `
  );
  return html`<ol class="timeline">${items}</ol>`;
}

function ofAttempt({ at, number, manual, outcome, status }: SenderAttempt): Moment {
  return {
    at,
    tone: outcome ? outcomeTone(outcome) : "quiet",
    title: `${number === undefined ? "A request" : `Attempt ${number}`} arrived${
      manual ? ", retried by a person" : ""
    }`,
    detail: outcome ? `Answered ${status} ${outcome}` : "No answer was recorded",
  };
}

function ofAction({ at, actor, kind, destinations, note }: Action): Moment {
  const where = destinations.length > 0 ? ` for ${destinations.join(", ")}` : "";
  return {
    at,
    tone: kind === "read_payload" ? "quiet" : "busy",
    title: `${actor} ${DEEDS[kind]}${where}`,
    detail: note,
  };
}

function ofDelivery({ name, state, round, errors = [], earlier = [], receipt }: DeliveryView): Moment[] {
  const confirmed = (receipt: Receipt, round: number, isDead: boolean): Moment => ({
    at: receipt.at,
    tone: isDead ? "warn" : "good",
    title: `${isDead ? `The dead letter of ${name}` : name} confirmed${round > 1 ? ` round ${round}` : ""}`,
    detail: receiptText(receipt),
  });
  return [
    ...errors.map(({ at, message }): Moment => ({
      at,
      tone: "bad",
      title: `A try at ${name} failed`,
      detail: message,
    })),
    ...earlier.map((old) => confirmed(old, old.round, /:\d+:dead(:|$)/.test(old.messageId))),
    ...receipt ? [confirmed(receipt, round, state === "dead_lettered")] : [],
  ];
}
