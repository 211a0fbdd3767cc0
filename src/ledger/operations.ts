import { and, eq, isNull, lte, type SQL, sql } from "drizzle-orm";
import type { Database } from "./ledger.ts";
import { operations } from "./schema.ts";

export interface OperationKey {
  actor: string;
  key: string;
}

export type Operation = typeof operations.$inferSelect;

/** Takes the key if it is new, or if this same request left it unfinished. Otherwise reads who has it. */
export async function beginOperation(
  db: Database,
  key: OperationKey,
  requestHash: string,
  leaseMs: number,
): Promise<{ taken: boolean; operation: Operation | undefined }> {
  const leaseEnd = fromNow(leaseMs);
  const [taken] = await db.insert(operations).values({ ...key, requestHash, startedAt: new Date(), leaseEnd })
    .onConflictDoUpdate({
      target: [operations.actor, operations.key],
      set: { leaseEnd },
      setWhere: and(
        eq(operations.requestHash, requestHash),
        isNull(operations.result),
        lte(operations.leaseEnd, sql`now()`),
      ),
    }).returning();
  if (taken) return { taken: true, operation: taken };
  const [operation] = await db.select().from(operations).where(hasKey(key));
  return { taken: false, operation };
}

export async function leaseOperation(db: Database, key: OperationKey, leaseMs: number): Promise<void> {
  await db.update(operations).set({ leaseEnd: fromNow(leaseMs) }).where(hasKey(key));
}

export async function finishOperation(db: Database, key: OperationKey, result: object): Promise<void> {
  await db.update(operations).set({ result }).where(hasKey(key));
}

function hasKey({ actor, key }: OperationKey): SQL | undefined {
  return and(eq(operations.actor, actor), eq(operations.key, key));
}

function fromNow(ms: number): SQL {
  return sql`now() + ${ms} * interval '1 ms'`;
}
