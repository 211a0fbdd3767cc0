import { drizzle, type PostgresJsDatabase } from "drizzle-orm/postgres-js";
import { type Client, createClient, LedgerSetupError } from "./connect.ts";
import { Locks } from "./locks.ts";
import { migrate, schemaVersion } from "./migrate.ts";
import { checkRequirements } from "./requirements.ts";

export type Database = PostgresJsDatabase & { $client: Client };

/** The connections to one ledger. Nothing connects before it is used. */
export class Ledger {
  readonly locks: Locks;
  /** For operators' queries and housekeeping. */
  readonly db: Database;
  /** For short statements that requests and the retry loop wait for. It gives up sooner. */
  readonly quick: Database;
  readonly #url: string;

  constructor(url: string) {
    this.#url = url;
    this.locks = new Locks(url);
    this.db = drizzle(createClient(url, "hookjet", { max: 4, query_timeout: 60, idle_timeout: 30 }));
    this.quick = drizzle(createClient(url, "hookjet", { max: 2, query_timeout: 3, idle_timeout: 30 }));
  }

  /** Checks the server and the schema, or with `migrate` updates the schema, then opens the lock sessions. */
  async open(options: { migrate: boolean }): Promise<void> {
    await checkRequirements(this.#url);
    if (options.migrate) {
      await migrate(this.#url);
    } else {
      const { applied, known } = await schemaVersion(this.quick.$client);
      if (applied < known) {
        throw new LedgerSetupError(
          `The ledger has schema version ${applied}, and this hookjet needs ${known}. ` +
            "Run `hookjet migrate`, or start `hookjet serve`.",
        );
      }
    }
    await this.locks.open();
  }

  async close(): Promise<void> {
    this.locks.close();
    await Promise.all([this.db, this.quick].map(({ $client }) => $client.end({ timeout: 1 })));
  }
}
