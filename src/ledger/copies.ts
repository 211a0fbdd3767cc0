// The stored copies of what senders sent, for reading and erasing.
import { and, inArray, isNull, or } from "drizzle-orm";
import type { Payload } from "../core/event.ts";
import type { Database } from "./ledger.ts";
import { bodies, events, inspections } from "./schema.ts";

/** Undefined for each one that is not kept. */
export async function readPayloads(db: Database, seqs: bigint[]): Promise<(Payload | undefined)[]> {
  const rows = await db.select().from(bodies).where(inArray(bodies.seq, seqs));
  const payloads = new Map(rows.map(({ seq, headers, body }) => [seq, { headers, body }]));
  return seqs.map((seq) => payloads.get(seq));
}

/** Deletes the payloads and inspections of held events, and the labels that were read from them. */
export async function deleteCopies(
  db: Database,
  held: readonly { id: string; flow: string }[],
): Promise<void> {
  const ids = held.map(({ id }) => id);
  await db.transaction(async (tx) => {
    const rows = await tx.update(events).set({ type: null, tenant: null, fingerprint: null })
      .where(inArray(events.id, ids)).returning({ seq: events.seq });
    await tx.delete(bodies).where(inArray(bodies.seq, rows.map(({ seq }) => seq)));
    await tx.delete(inspections).where(and(
      inArray(inspections.flow, [...new Set(held.map(({ flow }) => flow))]),
      // An inspection of a batch, or of a request that was put off, names no event and may hold any.
      or(inArray(inspections.eventId, ids), isNull(inspections.eventId)),
    ));
  });
}
