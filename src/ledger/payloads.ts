import { eq } from "drizzle-orm";
import type { Event, Payload } from "../core/event.ts";
import type { Hold } from "./hold.ts";
import type { Database } from "./ledger.ts";
import { bodies, events } from "./schema.ts";

/** Gives a held record the payload and labels of a later request, where its own are gone or were rejected. */
export async function replacePayload(
  db: Database,
  hold: Hold,
  later: Event,
  payload?: Payload,
): Promise<void> {
  const { id } = hold.event;
  const { type = null, tenant = null, fingerprint = null, sizeBytes } = later;
  await db.transaction(async (tx) => {
    const [row] = await tx.update(events).set({ type, tenant, fingerprint, sizeBytes }).where(
      eq(events.id, id),
    )
      .returning({ seq: events.seq });
    await tx.delete(bodies).where(eq(bodies.seq, row!.seq));
    if (payload) await tx.insert(bodies).values({ seq: row!.seq, eventId: id, ...payload });
  });
  Object.assign(hold.event, {
    type: later.type,
    tenant: later.tenant,
    fingerprint: later.fingerprint,
    sizeBytes,
  });
  hold.kept = payload !== undefined;
}
