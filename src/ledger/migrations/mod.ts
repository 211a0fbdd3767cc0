import ledger from "./0000_ledger.sql" with { type: "text" };
import storage from "./0001_storage.sql" with { type: "text" };
import recovery from "./0002_recovery.sql" with { type: "text" };
import admin from "./0003_admin.sql" with { type: "text" };

export interface Migration {
  name: string;
  text: string;
  /**
   * The lowest schema version whose binary can run beside the result. A migration that only adds keeps the
   * number of the one before it, so that a rolling upgrade works.
   */
  oldestReader: number;
}

/** In order: a migration's version is its place here, from 1. `deno task migration` generates the next. */
export const MIGRATIONS: readonly Migration[] = [
  { name: "ledger", text: ledger, oldestReader: 1 },
  { name: "storage", text: storage, oldestReader: 1 },
  { name: "recovery", text: recovery, oldestReader: 1 },
  { name: "admin", text: admin, oldestReader: 1 },
];
