import type { Database } from "./ledger.ts";

export interface ServerFacts {
  version: string;
  isStandby: boolean;
  isReadOnly: boolean;
  fsync: boolean;
  fullPageWrites: boolean;
  synchronousCommit: string;
  autovacuum: boolean;
  /** Those that a role without superuser rights can still open. */
  freeConnections: number;
}

/** The settings of the Postgres server that bear on the ledger's promises. */
export async function serverFacts(db: Database): Promise<ServerFacts> {
  const [facts] = await db.$client<ServerFacts[]>`
    select split_part(current_setting('server_version'), ' ', 1) as version,
      pg_is_in_recovery() as "isStandby",
      current_setting('transaction_read_only')::bool as "isReadOnly",
      current_setting('fsync')::bool as fsync,
      current_setting('full_page_writes')::bool as "fullPageWrites",
      current_setting('synchronous_commit') as "synchronousCommit",
      current_setting('autovacuum')::bool as autovacuum,
      current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
        - (select sum(numbackends)::int from pg_stat_database) as "freeConnections"
  `.simple();
  return facts!;
}
