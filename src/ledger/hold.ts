import type { Event, Payload } from "../core/event.ts";
import type { Loaded } from "./load.ts";
import type { Session, Ticket } from "./session.ts";
import type { Change } from "./settle.ts";

/**
 * An event whose advisory lock this process holds. Change `event`, then `save` or `release` it.
 * Every hold must end in `release` or `drop`, and nothing may follow but another of those, which does nothing.
 */
export class Hold {
  readonly event: Event;
  /** Undefined if it was not asked for, or is not kept. */
  payload: Payload | undefined;
  /** Whether the ledger has the payload. */
  kept: boolean;
  /** Set once the event has a result that must survive a crash of Postgres. */
  durable = false;
  /** Whether this hold stored the event. From then, or from a `save`, a crash leaves it for the retry loop. */
  readonly isNew: boolean;
  readonly #session: Session;
  readonly #run: { ticket?: Ticket };
  readonly #onUnlock: (id: string) => void;
  #ended: Promise<boolean> | undefined;

  constructor(
    loaded: Loaded,
    session: Session,
    onUnlock: (id: string) => void,
    ticket?: Ticket,
  ) {
    this.event = loaded.event;
    this.payload = loaded.payload;
    this.kept = loaded.kept;
    this.#session = session;
    this.#onUnlock = onUnlock;
    this.#run = { ticket };
    this.isNew = ticket !== undefined;
  }

  /** False once another instance may have taken the event over. Nothing may be sent then. */
  isHeld(): boolean {
    return this.#session.holdsLocks();
  }

  /** Commits the event as it stands and keeps the lock. False if the lock is lost. */
  save(durable = true): Promise<boolean> {
    const change: Change = { event: this.event, durable, backlog: "none" };
    return new Promise((done) => this.#session.write({ change, run: this.#run, done }));
  }

  /** Commits the event, then unlocks it. False if that may not have been written. */
  release(): Promise<boolean> {
    return this.#end({ event: this.event, durable: this.durable, backlog: this.isNew ? "open" : "all" });
  }

  /** Unlocks an event that was only read. One that was written is released. */
  drop(): Promise<boolean> {
    return this.#run.ticket ? this.release() : this.#end();
  }

  #end(change?: Change): Promise<boolean> {
    return this.#ended ??= new Promise((resolve) => {
      const { id } = this.event;
      this.#session.write({
        change,
        unlockId: id,
        run: this.#run,
        done: (written: boolean): void => {
          this.#onUnlock(id);
          resolve(written);
        },
      });
    });
  }
}
