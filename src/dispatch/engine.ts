import { destinationsIn, type Target } from "../config/flow.ts";
import type { Flows } from "../config/flows.ts";
import { byDeadline } from "../core/deadlines.ts";
import { Slots } from "../core/slots.ts";
import type { Brokers } from "../destinations/brokers.ts";
import type { Ledger } from "../ledger/ledger.ts";

/** Postgres's lock table holds about 6,400 locks by default, for every instance together. */
const ROOM = 1024;
const BATCH_ROOM = ROOM * 0.75;
const BYTES_PER_SLOT = 128 * 1024;
const PREPARE_TIMEOUT_MS = 3000;

/** What delivering needs, in `serve` and in any command that replays. */
export class Engine {
  readonly ledger: Ledger;
  readonly brokers: Brokers;
  /** Replaced as a whole by a reload. Work that is under way finishes with the flow that it began with. */
  flows: Flows;
  /** Bounds the locks and bodies held by batches, async deliveries, the retry loop and replay together. */
  readonly room = new Slots(ROOM);
  readonly #batchRoom = new Slots(BATCH_ROOM);
  readonly #shares = new WeakMap<Target, number>();

  constructor(ledger: Ledger, brokers: Brokers, flows: Flows) {
    this.ledger = ledger;
    this.brokers = brokers;
    this.flows = flows;
    brokers.nats.onConnect = () => void this.prepare();
  }

  /** Tries the brokers for a moment. Streams that cannot be made now are made when NATS appears. */
  async prepare(timeoutMs = PREPARE_TIMEOUT_MS): Promise<void> {
    const prepared = Promise.all(
      destinationsIn(this.flows.values()).map((destination) => destination.prepare()),
    );
    await byDeadline(prepared, performance.now() + timeoutMs, () => []);
  }

  /** Runs `work` once there is room for one more event of this size. */
  withRoom<T>(sizeBytes: number, work: () => Promise<T>): Promise<T> {
    return this.room.run(weightOf(sizeBytes), work);
  }

  /** The same for a batch's child. Children queue apart, or thousands would stand before every retry. */
  withBatchRoom<T>(sizeBytes: number, work: () => Promise<T>): Promise<T> {
    return this.#batchRoom.run(weightOf(sizeBytes), () => this.withRoom(sizeBytes, work));
  }

  /** A destination gets more room only while it has no more than is left, so those that hang cannot fill it. */
  hasShare(target: Target): boolean {
    return (this.#shares.get(target) ?? 0) <= this.room.size - this.room.used;
  }

  /** Counts room towards a destination's share, or with a negative weight takes it off again. */
  addShare(target: Target, weight: number): void {
    this.#shares.set(target, (this.#shares.get(target) ?? 0) + weight);
  }

  async close(): Promise<void> {
    await Promise.all([this.ledger.close(), this.brokers.close()]);
  }
}

export function weightOf(sizeBytes: number): number {
  return 1 + Math.floor(sizeBytes / BYTES_PER_SLOT);
}
