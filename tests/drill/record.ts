import { type DrillFlow, FLOWS } from "./flows.ts";

export const MAX_EVENTS = 2 ** 24;

/** What the sender knows of an event. It only ever moves up this list, and a forged one never moves. */
export const Fate = { unanswered: 0, kept: 1, acknowledged: 2, forged: 3 } as const;
export type Fate = typeof Fate[keyof typeof Fate];

const FILLER = 'Grüße, 世界 🚀 \\u0000 \\ud800 \\"],{ ';

export function idOf(event: number): string {
  return `evt_${event}`;
}

/** An event's body follows from its number. Parsing and writing it again would change it in several ways. */
export function bodyOf(event: number): string {
  const text = FILLER.repeat(event % 997 === 0 ? 1000 : event % 13);
  return `{"id":"${idOf(event)}", "type":"order.paid",\n "a":1.0, "a":9007199254740993, "text":"${text}" }`;
}

/** The senders' own account of what they sent and what they were told, two bytes to an event. */
export class SenderRecord {
  count = 0;
  readonly #flows = new Uint8Array(MAX_EVENTS);
  readonly #fates = new Uint8Array(MAX_EVENTS);

  /** Returns the numbers of `count` new events. */
  add(flow: DrillFlow, count = 1): number[] {
    if (this.count + count > MAX_EVENTS) throw new Error(`A drill holds at most ${MAX_EVENTS} events`);
    this.#flows.fill(FLOWS.indexOf(flow), this.count, this.count + count);
    return Array.from({ length: count }, () => this.count++);
  }

  mark(events: readonly number[], fate: Fate): void {
    for (const event of events) this.#fates[event] = Math.max(this.#fates[event]!, fate);
  }

  flowOf(event: number): DrillFlow {
    return FLOWS[this.#flows[event]!]!;
  }

  fateOf(event: number): Fate {
    return this.#fates[event] as Fate;
  }
}
