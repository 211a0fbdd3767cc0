import type { Flow } from "../config/flow.ts";
import { type Event, isUnfinished, messageId } from "../core/event.ts";
import { grouped } from "../core/grouped.ts";
import { errorText } from "../core/text.ts";
import { deleteMessage, findMessages } from "../destinations/jetstream/contents.ts";
import { JetStream } from "../destinations/jetstream/jetstream.ts";
import type { Engine } from "../dispatch/engine.ts";
import { close } from "../dispatch/try.ts";
import { deleteCopies } from "../ledger/copies.ts";
import type { Filter } from "../ledger/search.ts";
import { recordAction } from "./audit.ts";
import type { Operator } from "./operator.ts";
import { commit, ledgerLost, type RunOptions, type Summary, sweep, withHold } from "./sweep.ts";

export interface EraseRequest {
  /** A `destination` only selects: an event is erased as a whole. */
  filter: Filter;
  note?: string;
}

export interface EraseSummary extends Summary {
  deletedMessages: number;
  /** Destinations, as `flow/name`, that got or may have got an event, and from which hookjet cannot take it back. */
  beyondReach: string[];
}

interface Sought {
  stream: string;
  event: Event;
}

/**
 * Removes events' bodies, headers, inspections and stream messages, and leaves each as a marker.
 * Erasing a marker looks for its messages again, which finishes an erasure that NATS was down for.
 */
export async function erase(
  engine: Engine,
  operator: Operator,
  { filter, note }: EraseRequest,
  options: RunOptions = {},
): Promise<EraseSummary> {
  const { ledger, brokers: { nats } } = engine;
  const beyondReach = new Set<string>();
  let deletedMessages = 0;

  const forget = grouped((held: Event[]): Promise<void[]> => deleteCopies(ledger.db, held).then(() => []));
  const searchAndDelete = grouped(async (group: Sought[]): Promise<void[]> => {
    for (const [stream, sought] of Map.groupBy(group, ({ stream }) => stream)) {
      const since = Math.min(...sought.map(({ event }) => event.receivedAt));
      for (
        const found of await findMessages(
          nats,
          stream,
          new Set(sought.map(({ event }) => event.id)),
          since,
        )
      ) {
        if (await deleteMessage(nats, stream, found) === "deleted") deletedMessages++;
      }
    }
    return [];
  });

  async function deleteMessages(event: Event): Promise<void> {
    const { receipts, doubtful, elsewhere } = whereabouts(engine.flows.get(event.flow), event);
    for (const name of elsewhere) beyondReach.add(`${event.flow}/${name}`);
    for (const { stream, ...message } of receipts) {
      const result = await deleteMessage(nats, stream, message);
      if (result === "deleted") deletedMessages++;
      if (result === "displaced") doubtful.add(stream);
    }
    for (const stream of doubtful) await searchAndDelete({ stream, event });
  }

  const summary = await sweep(engine, operator, filter, options, (row) => {
    if (options.dryRun) return { changed: true };
    return withHold(engine, row, { withPayload: false }, async (hold) => {
      const { event } = hold;
      await recordAction(ledger, operator, {
        kind: "erase",
        eventId: event.id,
        flow: event.flow,
        destinations: [],
        note,
      });
      mark(event);
      // The marker comes first: whatever is cut short after it, nothing delivers the event again.
      if (!await hold.save()) throw ledgerLost();
      await forget(event);
      await commit(hold);
      try {
        await deleteMessages(event);
        return { changed: true };
      } catch (error) {
        const message = `a stream may still hold it (${errorText(error)}). Erase ${event.id} again`;
        return { changed: true, problem: "failed", message };
      }
    });
  });
  return { ...summary, deletedMessages, beyondReach: [...beyondReach].sort() };
}

/** Errors, replies and rejections can all quote the payload. */
function mark(event: Event): void {
  event.state = "erased";
  event.story.rejection = undefined;
  for (const delivery of event.story.deliveries) {
    if (isUnfinished(delivery)) close(delivery, "dismissed");
    delivery.errors = undefined;
    if (delivery.receipt) delivery.receipt.reply = undefined;
  }
}

interface Whereabouts {
  receipts: { stream: string; seq: number; messageId: string }[];
  /** Streams that may hold a message for which there is no receipt. */
  doubtful: Set<string>;
  elsewhere: Set<string>;
}

function whereabouts(flow: Flow | undefined, { id, story }: Event): Whereabouts {
  const found: Whereabouts = { receipts: [], doubtful: new Set(), elsewhere: new Set() };
  for (const delivery of story.deliveries) {
    const { name, state, receipt, earlier = [], round, unsureSince } = delivery;
    const latest = receipt
      ? [{ ...receipt, messageId: messageId(id, delivery, state === "dead_lettered") }]
      : [];
    for (const { stream, seq, messageId } of [...earlier, ...latest]) {
      if (stream && seq) found.receipts.push({ stream, seq, messageId });
      else found.elsewhere.add(name);
    }

    // A dead letter's receipt, or a new round, ends the record of a try that was never confirmed.
    if (unsureSince === undefined && state !== "dead_lettered" && round === 1) continue;
    const target = flow?.targets.get(name);
    if (unsureSince !== undefined && !(target?.destination instanceof JetStream)) found.elsewhere.add(name);
    for (const destination of [target?.destination, target?.deadLetter, flow?.fallback]) {
      if (destination instanceof JetStream) found.doubtful.add(destination.stream);
    }
  }
  return found;
}
