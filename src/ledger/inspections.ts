import { and, desc, eq, lte } from "drizzle-orm";
import type { Database } from "./ledger.ts";
import { inspections } from "./schema.ts";

export type NewInspection = typeof inspections.$inferInsert;

export const INSPECTIONS_PER_FLOW = 1000;

/** Stores inspections, and deletes the oldest of their flows beyond the limit. */
export async function storeInspections(db: Database, rows: NewInspection[]): Promise<void> {
  await db.insert(inspections).values(rows);
  for (const flow of new Set(rows.map(({ flow }) => flow))) {
    const ofFlow = eq(inspections.flow, flow);
    const newestSurplus = db.select({ id: inspections.id }).from(inspections).where(ofFlow)
      .orderBy(desc(inspections.id)).offset(INSPECTIONS_PER_FLOW).limit(1);
    await db.delete(inspections).where(and(ofFlow, lte(inspections.id, newestSurplus)));
  }
}
