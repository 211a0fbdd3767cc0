import { createClient, LedgerSetupError } from "./connect.ts";

const OLDEST_POSTGRES = 140000;

/** Throws a LedgerSetupError if this server cannot keep the ledger's promises. */
export async function checkRequirements(url: string): Promise<void> {
  const client = createClient(url, "hookjet check", { max: 2, prepare: false, query_timeout: 5 });
  try {
    using first = await client.reserve();
    using second = await client.reserve();
    const backends: number[] = [];
    for (const connection of [first, second, first, second]) {
      backends.push((await connection`select pg_backend_pid() as pid`.simple())[0]!.pid);
    }
    const [a, b, laterA, laterB] = backends;
    if (a === b || a !== laterA || b !== laterB) {
      throw new LedgerSetupError(
        "DATABASE_URL leads to a pooler in transaction mode, where advisory locks do not hold. " +
          "Connect to Postgres directly, or set the pooler to session mode (PgBouncer: pool_mode = session).",
      );
    }

    const [server] = await first`
      select current_setting('server_version_num')::int as version, current_setting('server_encoding') as encoding
    `.simple();
    if (server!.version < OLDEST_POSTGRES) {
      throw new LedgerSetupError(
        "hookjet needs Postgres 14 or later, to free the locks of a frozen instance.",
      );
    }
    if (!["UTF8", "SQL_ASCII"].includes(server!.encoding)) {
      throw new LedgerSetupError(
        `The database's encoding is ${
          server!.encoding
        }. Create one with: createdb -E UTF8 -T template0 hookjet`,
      );
    }
  } finally {
    await client.end({ timeout: 0 });
  }
}
