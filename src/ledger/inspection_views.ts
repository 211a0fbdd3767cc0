import { and, desc, eq, getTableColumns, inArray, lt, type SQL } from "drizzle-orm";
import type { Database } from "./ledger.ts";
import { inspections } from "./schema.ts";

export type Inspection = typeof inspections.$inferSelect;
/** An inspection without the parts that count as its payload. */
export type InspectionSummary = Omit<Inspection, "headers" | "body" | "reply">;

const { headers: _headers, body: _body, reply: _reply, ...SUMMARY } = getTableColumns(inspections);

function ofFlows(flows: string[] | null): SQL | undefined {
  return flows ? inArray(inspections.flow, flows) : undefined;
}

/** Newest first, of `flows` or of all. */
export function listInspections(
  db: Database,
  { flows, before, limit }: { flows: string[] | null; before?: number; limit: number },
): Promise<InspectionSummary[]> {
  return db.select(SUMMARY).from(inspections)
    .where(and(ofFlows(flows), before === undefined ? undefined : lt(inspections.id, before)))
    .orderBy(desc(inspections.id)).limit(limit);
}

export async function findInspection(
  db: Database,
  id: number,
  flows: string[] | null,
): Promise<Inspection | undefined> {
  return (await db.select().from(inspections).where(and(eq(inspections.id, id), ofFlows(flows))))[0];
}
