import { isOpen } from "../../src/core/event.ts";
import type { SendResult } from "../../src/destinations/destination.ts";
import type { Message } from "../../src/destinations/message.ts";
import { dispatch } from "../../src/dispatch/dispatch.ts";
import { Locks } from "../../src/ledger/locks.ts";
import { type Database, eventually, type HookdeckOptions } from "../support/mod.ts";
import { DESTINATIONS, type Endings, type Expected, type Name, type Request } from "./admission_model.ts";
import { type InProcess, scriptedFlow, startInProcess } from "./in_process.ts";

export const ALL_CONFIRM: Endings = { bus: "confirmed", crm: "confirmed", bank: "confirmed" };

const RESULTS = {
  confirmed: { kind: "confirmed", receipt: { at: 0 } },
  refused: { kind: "refused", error: "it said no" },
  unanswered: { kind: "unknown", error: "it said nothing" },
} as const satisfies Record<string, SendResult>;

export interface Try {
  senderId: string;
  /** `destination:round`. */
  place: string;
  messageId: string;
  body: string;
}

/** The real ingress, dispatch and ledger, in front of destinations that do as the test says. */
export class Rig implements AsyncDisposable {
  readonly tries: Try[] = [];
  /** The outcomes of copies that were sent to either instance while a try was under way. */
  readonly rivals: string[] = [];
  endings = ALL_CONFIRM;
  instance!: InProcess;
  readonly #flow = scriptedFlow(DESTINATIONS.map((name) => ({
    name,
    deduplicates: name === "bus",
    retry: { first_delay: "1ms", max_delay: "1ms", on_unknown: name === "bank" ? "hold" : "retry" },
    send: (message) => this.#send(name, message),
  })));
  readonly #database: Database;
  #other!: InProcess;
  #crash = Promise.withResolvers<undefined>();
  #rival: HookdeckOptions | undefined;

  private constructor(database: Database) {
    this.#database = database;
  }

  static async start(database: Database): Promise<Rig> {
    const rig = new Rig(database);
    rig.instance = await startInProcess(database, rig.#flow);
    rig.#other = await startInProcess(database, rig.#flow);
    return rig;
  }

  request(id: string, { attempt, manual }: Request, endings: Endings, rivalled: boolean): Promise<Expected> {
    this.#rival = rivalled ? { id, attempt: 9 } : undefined;
    const trigger = manual ? "MANUAL" : "AUTOMATIC";
    return this.#observe(endings, () => this.instance.deliver({ id, attempt: attempt ?? null, trigger }));
  }

  /** One turn of the retry loop, at a moment of the test's choosing. */
  retry(id: string, name: Name, endings: Endings): Promise<Expected> {
    this.#rival = { id, attempt: 9 };
    return this.#observe(endings, async () => {
      const { engine } = this.instance;
      const [row] = await this.#database.sql`select id from hookjet.events where sender_id = ${id}`;
      if (!row) return undefined;
      const hold = await engine.ledger.locks.take(row.id, { withPayload: true });
      if (typeof hold === "string") throw new Error(`The event is ${hold}`);
      const due = hold.event.story.deliveries.filter((delivery) =>
        delivery.name === name && isOpen(delivery)
      );
      await dispatch(engine, hold, this.#flow, due);
      return undefined;
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.instance[Symbol.asyncDispose]();
    await this.#other[Symbol.asyncDispose]();
  }

  async #observe(endings: Endings, step: () => Promise<string | undefined>): Promise<Expected> {
    const first = this.tries.length;
    this.endings = endings;
    this.#crash = Promise.withResolvers();
    const outcome = await Promise.race([step(), this.#crash.promise]);
    this.#rival = undefined;
    const tries = this.tries.slice(first).map(({ place }) => place);
    return outcome === undefined ? { tries } : { outcome, tries };
  }

  async #send(name: Name, { id, headers, body }: Message): Promise<SendResult> {
    const header = Object.fromEntries(headers);
    this.tries.push({
      senderId: header["Hookjet-Event-Id"]!,
      place: `${name}:${header["Hookjet-Round"]}`,
      messageId: id,
      body: new TextDecoder().decode(body),
    });
    const rival = this.#rival;
    this.#rival = undefined;
    if (rival) {
      for (const each of [this.instance, this.#other]) {
        this.rivals.push(await each.deliver(rival));
      }
    }

    const ending = this.endings[name];
    if (ending !== "crash") return RESULTS[ending];
    await this.#loseLocks();
    this.#crash.resolve(undefined);
    // As in a dead process, nothing follows.
    return await new Promise(() => {});
  }

  /** All that a process knows of its events hangs on its locks, so new ones stand for a new process. */
  async #loseLocks(): Promise<void> {
    const { ledger } = this.instance.engine;
    ledger.locks.close();
    const locks = new Locks(this.#database.url);
    await locks.open();
    Object.assign(ledger, { locks });
    const { sql } = this.#database;
    await eventually(async () =>
      (await sql`select from pg_locks where locktype = 'advisory' and objsubid = 1`).length === 0
    );
  }
}
