import { and, desc, eq, inArray, lte } from "drizzle-orm";
import type { Database } from "./ledger.ts";
import { events, inspections } from "./schema.ts";

export type NewInspection = typeof inspections.$inferInsert;

const INSPECTIONS_PER_FLOW = 1000;

/** Stores inspections, and deletes the oldest of their flows beyond the limit. */
export async function storeInspections(db: Database, rows: NewInspection[]): Promise<void> {
  await db.insert(inspections).values(rows);
  // A sender's retry of an erased event must not bring its body back. Checked last, so that no erasure slips between.
  const erased = db.select({ id: events.id }).from(events)
    .where(and(inArray(events.id, rows.flatMap(({ eventId }) => eventId ?? [])), eq(events.state, "erased")));
  const flows = [...new Set(rows.map(({ flow }) => flow))];
  await db.delete(inspections).where(
    and(inArray(inspections.flow, flows), inArray(inspections.eventId, erased)),
  );
  for (const flow of flows) {
    const ofFlow = eq(inspections.flow, flow);
    const newestSurplus = db.select({ id: inspections.id }).from(inspections).where(ofFlow)
      .orderBy(desc(inspections.id)).offset(INSPECTIONS_PER_FLOW).limit(1);
    await db.delete(inspections).where(and(ofFlow, lte(inspections.id, newestSurplus)));
  }
}
