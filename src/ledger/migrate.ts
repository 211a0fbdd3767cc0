import type postgres from "postgres";
import { createClient, LedgerSetupError } from "./connect.ts";
import { Job, JOB_LOCKS } from "./lock_keys.ts";
import { MIGRATIONS } from "./migrations/mod.ts";

export interface SchemaVersion {
  /** How many migrations the ledger has had, and how many this binary has. */
  applied: number;
  known: number;
}

/** Throws a LedgerSetupError if the ledger is marked as too new for this binary. */
export async function schemaVersion(sql: postgres.ISql): Promise<SchemaVersion> {
  const known = MIGRATIONS.length;
  const [table] = await sql`select to_regclass('hookjet.migrations') as name`;
  if (!table!.name) return { applied: 0, known };
  const [row] = await sql`
    select coalesce(max(version), 0) as applied, max(oldest_reader) as needed from hookjet.migrations
  `;
  if (row!.needed > known) {
    throw new LedgerSetupError(
      `The ledger is too new for this hookjet: it needs schema version ${row!.needed}, ` +
        `and this binary knows ${known}. Upgrade hookjet.`,
    );
  }
  return { applied: row!.applied, known };
}

/** Applies the migrations that are missing, and returns their names. Safe when several processes run it at once. */
export async function migrate(url: string): Promise<string[]> {
  const client = createClient(url, "hookjet migrate", { max: 1, prepare: false });
  try {
    return await client.begin(async (sql) => {
      await sql`select pg_advisory_xact_lock(${JOB_LOCKS}::int, ${Job.migration}::int)`;
      const { applied } = await schemaVersion(sql);
      const missing = MIGRATIONS.slice(applied);
      for (const [index, { name, text, oldestReader }] of missing.entries()) {
        await sql.unsafe(text);
        await sql`
          insert into hookjet.migrations (version, name, oldest_reader)
          values (${applied + index + 1}, ${name}, ${oldestReader})
        `;
      }
      return missing.map(({ name }) => name);
    });
  } finally {
    await client.end({ timeout: 0 });
  }
}
