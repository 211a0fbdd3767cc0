// Replaying a rejected event: reading it again by the flow's present rules, and admitting what they accept.
import { type Flow, matchingTargets } from "../config/flow.ts";
import { type Event, eventId, type Payload } from "../core/event.ts";
import { newEvent } from "../dispatch/arrival.ts";
import type { Engine } from "../dispatch/engine.ts";
import { differs } from "../ledger/admission.ts";
import type { Hold } from "../ledger/hold.ts";
import { replacePayload } from "../ledger/payloads.ts";
import { INDEX_HEADER } from "../senders/identity.ts";
import type { Identity, Reading, View } from "../senders/sender.ts";
import { recordAction } from "./audit.ts";
import { deliver } from "./deliver.ts";
import type { Operator } from "./operator.ts";
import { storedRequest } from "./plan.ts";
import { commit, ledgerLost, type Visit } from "./sweep.ts";

interface Accepted {
  view: View;
  identity: Identity;
}

interface Run {
  engine: Engine;
  operator: Operator;
  flow: Flow;
  note: string | undefined;
}

/** The events in a rejected request, or why the flow still refuses it. */
export function reread(flow: Flow, { story }: Event, payload: Payload): Accepted[] | string {
  const request = storedRequest(flow, payload);
  const contents = story.rejection?.child
    ? { kind: "single", event: flow.sender.readChild(request) } as const
    : flow.sender.read(request);
  if (contents.kind === "handshake") return "It is a handshake, not an event.";
  if (contents.kind === "too_large") return contents.message;

  const readings: Reading[] = contents.kind === "single" ? [contents.event] : contents.children;
  for (const { refusal, view } of readings) {
    if (refusal) return refusal.message;
    const invalid = flow.checkPayload?.(view.value);
    if (invalid) return `The payload fails the flow's schema at ${invalid}.`;
  }
  return readings as Accepted[];
}

/** Admits a held, rejected event. Each part goes under its true id, where the sender's own retry will find it. */
export async function readmit(run: Run, hold: Hold): Promise<Visit> {
  const { engine, flow } = run;
  const { event } = hold;
  const accepted = reread(flow, event, hold.payload!);
  if (typeof accepted === "string") return { changed: false, problem: "rejected", message: accepted };

  const idOf = ({ identity }: Accepted): string => eventId(flow.name, identity.key, identity.senderId);
  const [first] = accepted;
  const inPlace = accepted.length === 1 &&
    first!.view.body === hold.payload!.body &&
    (idOf(first!) === event.id || event.story.rejection?.cause === "key_conflict");
  if (inPlace) return await admitOver(run, hold, first!, hold.payload!);

  let failure: Visit | undefined;
  let allMoved = true;
  let anyErased = false;
  for (const part of accepted) {
    const fresh = freshEvent(flow, event, part);
    const payload = payloadOf(part, hold.payload!);
    const other = await engine.ledger.locks.claim(fresh, payload);
    if (other === "unavailable") throw ledgerLost();
    if (typeof other === "string") return { changed: false, problem: "in_flight" };
    try {
      if (differs(other.event, fresh)) return await keepConflict(hold, other.event.id);
      if (!other.isNew && other.event.state !== "rejected") {
        allMoved = false;
        anyErased ||= other.event.state === "erased";
        continue;
      }
      const visit = await admitOver(run, other, part, payload);
      if (visit.problem) failure = visit;
    } finally {
      await other.drop();
    }
  }

  const where = accepted.length === 1 ? `as ${idOf(first!)}` : `as ${accepted.length} events`;
  const note = allMoved ? `admitted ${where}` : `the ledger has it ${where}`;
  await record({ ...run, note: run.note ? `${note}; ${run.note}` : note }, event, []);
  event.state = "resolved";
  if (!await hold.save()) throw ledgerLost();
  // No second copy of the bytes is left for an erasure to miss, or to have missed.
  if (allMoved || anyErased) await replacePayload(engine.ledger.db, hold, event);
  await commit(hold);
  return failure ?? { changed: true };
}

function payloadOf({ view }: Accepted, { headers }: Payload): Payload {
  const index = view.headers.get(INDEX_HEADER);
  return { headers: index === null ? headers : { ...headers, [INDEX_HEADER]: index }, body: view.body };
}

function freshEvent(flow: Flow, rejected: Event, { view, identity }: Accepted): Event {
  const destinations = matchingTargets(flow, view, identity.type);
  const arrival = { at: rejected.receivedAt, attempt: { number: rejected.attempt, manual: false } };
  const state = destinations.length > 0 ? "queued" : "filtered";
  const fresh = newEvent(flow, identity, arrival, { state, sizeBytes: view.body.length, destinations });
  fresh.story.attempts = [...rejected.story.attempts];
  return fresh;
}

/** Makes the held record an admitted event with these contents, and delivers it. */
async function admitOver(run: Run, hold: Hold, part: Accepted, payload: Payload): Promise<Visit> {
  const { engine, flow } = run;
  const { event } = hold;
  const fresh = freshEvent(flow, event, part);
  await record(run, event, fresh.story.deliveries.map(({ name }) => name));
  const isStored = hold.isNew || (hold.payload === payload && event.type === fresh.type &&
    event.tenant === fresh.tenant && event.fingerprint === fresh.fingerprint);
  if (!isStored) await replacePayload(engine.ledger.db, hold, fresh, payload);
  hold.payload = payload;
  hold.durable = true;
  event.state = fresh.state;
  event.story.deliveries = fresh.story.deliveries;
  return await deliver(engine, hold, flow, event.story.deliveries);
}

/** Delivering a second body under one key is a decision of its own, which the next replay of it takes. */
async function keepConflict(hold: Hold, otherId: string): Promise<Visit> {
  const { story } = hold.event;
  const message = `Event ${otherId} has this key and another body. Replay this one again to deliver both.`;
  story.rejection = { ...story.rejection, cause: "key_conflict", message };
  await commit(hold);
  return { changed: false, problem: "rejected", message };
}

function record({ engine, operator, note }: Run, { id, flow }: Event, destinations: string[]): Promise<void> {
  return recordAction(engine.ledger, operator, { kind: "replay", eventId: id, flow, destinations, note });
}
