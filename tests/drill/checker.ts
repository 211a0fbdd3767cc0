import { Buffer } from "node:buffer";
import { FLOWS } from "./flows.ts";
import { bodyOf, Fate, idOf, MAX_EVENTS, type SenderRecord } from "./record.ts";

const SLOTS = Math.max(...FLOWS.map(({ destinations }) => destinations.length));
const MAX_EXAMPLES = 5;

export const NO_COUNTS = {
  /** Signed events, a batch's children included. */
  sent: 0,
  acknowledged: 0,
  /** Never acknowledged, but the sender was told `publish_error`, which promises delivery too. */
  kept: 0,
  /** At every destination. */
  delivered: 0,
  /** Acknowledged or kept, and missing at a destination. */
  lost: 0,
  /** Copies in JetStream beyond the first. */
  repeated: 0,
  /** Messages that are not, byte for byte, an event that was sent to that destination. */
  altered: 0,
  forged: 0,
  unsignedDelivered: 0,
  httpRepeats: 0,
  httpRepeatsWithAnotherId: 0,
};
export type Counts = typeof NO_COUNTS;

export interface Copy {
  flow: string | undefined;
  destination: string | undefined;
  body: Uint8Array;
  /** The `webhook-id` of an HTTP request. */
  httpId?: string | null;
  /** When a stream stored it, in Unix milliseconds. */
  storedAt?: number;
}

/** Compares what the destinations hold with the senders' record. It never asks hookjet. */
export class Checker {
  /** The first few events of each kind that broke a promise. */
  readonly examples: { kind: keyof Counts; id: string; where: string }[] = [];
  readonly #record: SenderRecord;
  readonly #counts = { ...NO_COUNTS };
  readonly #arrived = new Uint8Array(MAX_EVENTS * SLOTS);
  readonly #storedAt = new Float64Array(MAX_EVENTS * SLOTS);
  readonly #httpIds = new Map<number, Copy["httpId"]>();

  constructor(record: SenderRecord) {
    this.#record = record;
  }

  /** Takes note of one message or request, and returns its event's number if it is intact. */
  see({ flow, destination, body, httpId, storedAt = 0 }: Copy): number | undefined {
    const where = `${flow}.${destination}`;
    const bytes = Buffer.from(body.buffer, body.byteOffset, body.length);
    const event = Number(/evt_(\d+)/.exec(bytes.toString("latin1", 0, 32))?.[1]);
    const sentTo = event < this.#record.count ? this.#record.flowOf(event) : undefined;
    const slot = sentTo?.destinations.findIndex(({ name }) => name === destination) ?? -1;
    if (slot < 0 || sentTo!.name !== flow || !bytes.equals(Buffer.from(bodyOf(event)))) {
      return void this.#broken("altered", event, where);
    }
    if (this.#record.fateOf(event) === Fate.forged) this.#broken("unsignedDelivered", event, where);

    const place = event * SLOTS + slot;
    if (sentTo!.destinations[slot]!.stream) {
      // The two times tell a copy that outlasted the duplicate window from one that had another id.
      if (this.#arrived[place]) {
        this.#broken("repeated", event, `${where}, stored at ${this.#storedAt[place]} and ${storedAt}`);
      }
      this.#storedAt[place] = storedAt;
    } else if (this.#arrived[place]) {
      this.#counts.httpRepeats++;
      if (!httpId || httpId !== this.#httpIds.get(place)) {
        this.#broken("httpRepeatsWithAnotherId", event, where);
      }
    } else {
      this.#httpIds.set(place, httpId);
    }
    this.#arrived[place] = 1;
    return event;
  }

  /** To be called once, when every destination has been read. */
  conclude(): Counts {
    const counts = this.#counts;
    for (let event = 0; event < this.#record.count; event++) {
      const fate = this.#record.fateOf(event);
      counts[fate === Fate.forged ? "forged" : "sent"]++;
      if (fate === Fate.forged) continue;
      if (fate === Fate.acknowledged) counts.acknowledged++;
      if (fate === Fate.kept) counts.kept++;
      const { name, destinations } = this.#record.flowOf(event);
      const missed = destinations.find((_, slot) => !this.#arrived[event * SLOTS + slot]);
      if (!missed) counts.delivered++;
      else if (fate !== Fate.unanswered) this.#broken("lost", event, `${name}.${missed.name}`);
    }
    return counts;
  }

  #broken(kind: keyof Counts, event: number, where: string): void {
    if (++this.#counts[kind] <= MAX_EXAMPLES) this.examples.push({ kind, id: idOf(event), where });
  }
}
