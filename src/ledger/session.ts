import { randomInt } from "node:crypto";
import { setImmediate } from "node:timers";
import { clearDeadline, setDeadline } from "../core/deadlines.ts";
import type { Event } from "../core/event.ts";
import { claim, type Claimed, type Wanted } from "./claim.ts";
import { type Client, type Connection, createClient } from "./connect.ts";
import { load, type Loaded } from "./load.ts";
import { SESSION_LOCKS } from "./lock_keys.ts";
import { type Change, settle, unlock } from "./settle.ts";

export const SESSION_NAME = "hookjet locks";
/** Postgres ends a session that is silent for this long, which frees a frozen process's locks. */
export const IDLE_TIMEOUT_MS = 15_000;
/** A session trusts its locks for this long after its last word with Postgres. */
const LEASE_MS = 10_000;
const HEARTBEAT_MS = 1000;
/** A round trip that takes longer, after allowing for its bytes, means that the connection is lost. */
const STALL_MS = 4000;
const SLOWEST_BYTES_PER_MS = 5000;

// Plans are made once, perhaps while the tables are empty, so only the plans that scale are allowed.
const PREPARE_SESSION = `
  set idle_session_timeout = ${IDLE_TIMEOUT_MS};
  set plan_cache_mode = force_generic_plan;
  set enable_seqscan = off;
  set enable_hashjoin = off;
  set enable_mergejoin = off;
  set enable_memoize = off;
  set jit = off;
  set default_transaction_isolation = 'read committed';
  select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'
`;

/** A row of `claims`, and how many of its events have not settled yet. */
export interface Ticket {
  readonly number: number;
  open: number;
}

export interface ClaimRequest extends Wanted {
  /** Undefined if Postgres did not answer. */
  done(result?: { claimed: Claimed; session: Session; ticket: Ticket }): void;
}

interface LoadRequest {
  id: string;
  withPayload: boolean;
  done(result: Loaded | "missing" | "unavailable"): void;
}

interface WriteRequest {
  change?: Change;
  /** The event to unlock afterwards. */
  unlockId?: string;
  /** The session gives it a ticket at its first save, unless it has the one from its claim. */
  run?: { ticket?: Ticket };
  done(written: boolean): void;
}

interface Owner {
  /** The next group of claims, which any session may take. */
  nextClaims(): ClaimRequest[];
  closed(error: unknown): void;
}

/**
 * One connection and the locks on it. Whatever is asked while it is busy shares its next round trip.
 * A run's result can only be written through the session that holds its lock, and any error ends the
 * session, so a run that has lost its lock can never overwrite a newer one.
 */
export class Session {
  readonly #number = randomInt(2 ** 31);
  readonly #owner: Owner;
  readonly #client: Client;
  #sql: Connection | undefined;
  #loads: LoadRequest[] = [];
  #writes: WriteRequest[] = [];
  #claimCount = 0;
  #busy = false;
  #closed = false;
  #heardAt = 0;
  #heartbeat: ReturnType<typeof setInterval> | undefined;

  constructor(url: string, owner: Owner) {
    this.#owner = owner;
    this.#client = createClient(url, SESSION_NAME, {
      max: 1,
      max_lifetime: null,
      idle_timeout: 0,
      onclose: (_id: number, error?: unknown): void =>
        this.close(error ?? new Error("the connection closed")),
    });
  }

  async open(): Promise<void> {
    await this.#watched(0, async () => {
      const sql = await this.#client.reserve();
      await sql.unsafe(`${PREPARE_SESSION}; select pg_advisory_lock(${SESSION_LOCKS}, ${this.#number})`);
      this.#sql = sql;
    });
    if (!this.#closed) this.#heartbeat = setInterval(() => this.wake(), HEARTBEAT_MS);
  }

  get isOpen(): boolean {
    return this.#sql !== undefined && !this.#closed;
  }

  get isIdle(): boolean {
    return this.isOpen && !this.#busy;
  }

  /** False once Postgres may have given this session's locks to another. */
  holdsLocks(): boolean {
    return !this.#closed && performance.now() - this.#heardAt < LEASE_MS;
  }

  load(request: LoadRequest): void {
    if (this.#closed) return request.done("unavailable");
    this.#loads.push(request);
    this.wake();
  }

  write(request: WriteRequest): void {
    if (this.#closed) return request.done(false);
    this.#writes.push(request);
    this.wake();
  }

  wake(): void {
    if (!this.isIdle) return;
    this.#busy = true;
    // After the sockets that are ready now have been read, so that their requests join this group.
    setImmediate(() => this.#work());
  }

  close(error?: unknown): void {
    if (this.#closed) return;
    this.#closed = true;
    clearInterval(this.#heartbeat);
    void this.#client.end({ timeout: 0 }).catch(() => {});
    for (const { done } of this.#loads.splice(0)) done("unavailable");
    for (const { done } of this.#writes.splice(0)) done(false);
    this.#owner.closed(error);
  }

  async #work(): Promise<void> {
    const sql = this.#sql!;
    const writes = this.#writes.splice(0);
    const loads = this.#loads.splice(0);
    const claims = this.#closed ? [] : this.#owner.nextClaims();
    const idle = writes.length + loads.length + claims.length === 0;
    if (idle && performance.now() - this.#heardAt < HEARTBEAT_MS / 2) return void (this.#busy = false);

    const bytes = claims.reduce((sum, { payload }) => sum + (payload?.body.length ?? 0), 0);
    await this.#watched(bytes, () =>
      Promise.all([
        idle && sql`select 1`,
        writes.length > 0 && this.#write(sql, writes),
        loads.length > 0 && this.#load(sql, loads),
        claims.length > 0 && this.#claim(sql, claims),
      ]));
    this.#busy = false;
    this.wake();
  }

  async #watched(bytes: number, roundTrip: () => Promise<unknown>): Promise<void> {
    const sentAt = performance.now();
    const stall = setDeadline(
      sentAt + STALL_MS + bytes / SLOWEST_BYTES_PER_MS,
      () => this.close(new Error("Postgres did not answer in time")),
    );
    try {
      await roundTrip();
      this.#heardAt = sentAt;
    } catch (error) {
      this.close(error);
    }
    clearDeadline(stall);
  }

  async #write(sql: Connection, writes: readonly WriteRequest[]): Promise<void> {
    let written = false;
    try {
      const changes = new Map<Event, Change>();
      const finished: number[] = [];
      const ids: string[] = [];
      const begun = { number: ++this.#claimCount, ids: [] as string[] };
      const ticket: Ticket = { number: begun.number, open: 0 };
      for (const { change, run, unlockId } of writes) {
        // Two saves of one event can share a group. They write the same row, so one serves.
        if (change && !changes.get(change.event)?.durable) changes.set(change.event, change);
        if (unlockId) {
          ids.push(unlockId);
          if (run?.ticket && --run.ticket.open === 0) finished.push(run.ticket.number);
        } else if (run && !run.ticket) {
          run.ticket = ticket;
          ticket.open = begun.ids.push(change!.event.id);
        }
      }
      await Promise.all([
        changes.size > 0 && settle(sql, [...changes.values()], { session: this.#number, finished, begun }),
        ids.length > 0 && unlock(sql, ids),
      ]);
      written = true;
    } finally {
      for (const { done } of writes) done(written);
    }
  }

  async #load(sql: Connection, loads: readonly LoadRequest[]): Promise<void> {
    let found: Map<string, Loaded> | undefined;
    try {
      found = await load(sql, loads);
    } finally {
      for (const { id, done } of loads) done(found ? found.get(id) ?? "missing" : "unavailable");
    }
  }

  async #claim(sql: Connection, claims: readonly ClaimRequest[]): Promise<void> {
    const ticket: Ticket = { number: ++this.#claimCount, open: 0 };
    let results: Claimed[] | undefined;
    try {
      results = await claim(sql, { session: this.#number, number: ticket.number }, claims);
      for (const claimed of results) if (claimed === "new") ticket.open++;
    } finally {
      claims.forEach(({ done }, index) =>
        done(results && { claimed: results[index]!, session: this, ticket })
      );
    }
  }
}
