import { Buffer } from "node:buffer";
import postgres from "postgres";

export type Client = postgres.Sql<{ utf8: Uint8Array }>;
export type Connection = postgres.ReservedSql<{ utf8: Uint8Array }>;

const VARCHAR = 1043;

/** A client that connects when it is first used. */
export function createClient(url: string, name: string, options: postgres.Options<never> = {}): Client {
  return postgres(url, {
    connect_timeout: 3,
    cancel_timeout: 1,
    backoff: (): number => 0.2,
    fetch_types: false,
    onnotice: (): void => {},
    // Poolers refuse most other start-up parameters.
    connection: { application_name: name },
    ...options,
    // postgres.js sends every parameter as text, so bytea travels as hex. Bytes known to be text need not.
    types: {
      utf8: {
        to: VARCHAR,
        from: [],
        serialize: (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length),
        parse: (text: string): Uint8Array => Buffer.from(text),
      },
    },
  }) as Client;
}

/** A fault in how Postgres is set up, which waiting will not mend. */
export class LedgerSetupError extends Error {
  override name = "LedgerSetupError";
}
