import { type Event, type Payload, stateOf } from "../core/event.ts";
import { log } from "../core/log.ts";
import { errorText } from "../core/text.ts";
import type { Wanted } from "./claim.ts";
import { Hold } from "./hold.ts";
import type { Loaded } from "./load.ts";
import { type ClaimRequest, Session } from "./session.ts";

/** While one session waits for the disk, the other works. More would only make the groups smaller. */
const SESSIONS = 2;
const RECONNECT_MS = 250;
const MAX_GROUP_EVENTS = 512;
const MAX_GROUP_BYTES = 4 * 1024 * 1024;

/** `in_flight`: someone else holds the lock. `unavailable`: Postgres did not answer. */
export type NoHold = "in_flight" | "unavailable" | "missing";

/** Hands out holds on events, over a few connections that it keeps open. */
export class Locks {
  readonly #url: string;
  readonly #sessions: Session[] = [];
  readonly #queue: ClaimRequest[] = [];
  // An advisory lock is re-entrant, so copies within this process are kept apart here.
  readonly #held = new Set<string>();
  readonly #forget = (id: string): void => void this.#held.delete(id);
  #failing = false;
  #closed = false;

  constructor(url: string) {
    this.#url = url;
  }

  /** Resolves after a first try at connecting. Lost connections are opened again until `close`. */
  async open(): Promise<void> {
    await Promise.all(Array.from({ length: SESSIONS }, (_, index) => this.#connect(index)));
  }

  get isReady(): boolean {
    return this.#sessions.some((session) => session.isOpen);
  }

  /** How many events this process holds or is asking for. */
  get count(): number {
    return this.#held.size;
  }

  /** Locks `event` and stores it with `payload`. If the ledger has it already, the hold is on that record. */
  claim(event: Event, payload: Payload | undefined): Promise<Hold | NoHold> {
    return this.#acquire({ id: event.id, event, payload }, false);
  }

  /** Locks and reads a stored event. */
  take(id: string, options: { withPayload: boolean }): Promise<Hold | NoHold> {
    return this.#acquire({ id }, options.withPayload);
  }

  close(): void {
    this.#closed = true;
    for (const session of this.#sessions) session.close();
  }

  #acquire({ id, event, payload }: Wanted, withPayload: boolean): Promise<Hold | NoHold> {
    if (!this.isReady) return Promise.resolve("unavailable");
    if (this.#held.has(id)) return Promise.resolve("in_flight");
    this.#held.add(id);

    return new Promise((resolve) => {
      const fail = (reason: NoHold): void => {
        this.#forget(id);
        resolve(reason);
      };
      const done: ClaimRequest["done"] = (result) => {
        if (!result) return fail("unavailable");
        const { claimed, session, ticket } = result;
        if (claimed === "held") return fail("in_flight");
        if (claimed === "new") {
          return resolve(
            new Hold({ event: event!, payload, kept: !!payload }, session, this.#forget, ticket),
          );
        }
        session.load({
          id,
          withPayload,
          done: (loaded) => {
            if (typeof loaded === "string") return session.write({ unlockId: id, done: () => fail(loaded) });
            resolve(new Hold(afterCrash(loaded), session, this.#forget));
          },
        });
      };
      this.#queue.push({ id, event, payload, done });
      if (this.#queue.length === 1) this.#wakeOne();
    });
  }

  #wakeOne(): void {
    this.#sessions.find((session) => session.isIdle)?.wake();
  }

  #nextClaims(): ClaimRequest[] {
    let count = 0;
    let bytes = 0;
    while (count < this.#queue.length && count < MAX_GROUP_EVENTS && bytes < MAX_GROUP_BYTES) {
      bytes += this.#queue[count++]!.payload?.body.length ?? 0;
    }
    const group = this.#queue.splice(0, count);
    if (this.#queue.length > 0) this.#wakeOne();
    return group;
  }

  async #connect(index: number): Promise<void> {
    if (this.#closed) return;
    const session = this.#sessions[index] = new Session(this.#url, {
      nextClaims: () => this.#nextClaims(),
      closed: (error) => {
        if (this.isReady) this.#wakeOne();
        else for (const { done } of this.#queue.splice(0)) done();
        if (this.#closed) return;
        if (!this.#failing) log("error", "lost a connection to Postgres", { error: errorText(error) });
        this.#failing = true;
        setTimeout(() => this.#connect(index), RECONNECT_MS);
      },
    });
    await session.open();
    if (!session.isOpen) return;
    if (this.#failing) log("info", "connected to Postgres again");
    this.#failing = false;
    session.wake();
  }
}

/**
 * The lock was free, so a run that left its mark has died, and its destinations are up for a retry. A run that
 * ends in good order takes `unsureSince` back from those that it never tried.
 */
function afterCrash(loaded: Loaded): Loaded {
  const { event } = loaded;
  for (const delivery of event.story.deliveries) {
    if (delivery.state !== "pending" || delivery.unsureSince === undefined) continue;
    delivery.state = "retrying";
    event.state = stateOf(event);
  }
  return loaded;
}
