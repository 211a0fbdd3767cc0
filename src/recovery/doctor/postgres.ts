import type { Flows } from "../../config/flows.ts";
import { errorText } from "../../core/text.ts";
import { LedgerSetupError } from "../../ledger/connect.ts";
import { laneSizes } from "../../ledger/gauges.ts";
import { type Database, Ledger } from "../../ledger/ledger.ts";
import { schemaVersion } from "../../ledger/migrate.ts";
import { checkRequirements } from "../../ledger/requirements.ts";
import { type ServerFacts, serverFacts } from "../../ledger/server.ts";
import { type Check, failure, failureFrom, ok, warning } from "./check.ts";

/** Two lock sessions and the two pools of a `Ledger`. */
const CONNECTIONS_PER_INSTANCE = 8;

/** Without `flows`, no backlog is called stranded. */
export async function checkPostgres(url: string | undefined, flows: Flows | undefined): Promise<Check[]> {
  if (!url) {
    return [
      failure("postgres", "DATABASE_URL is not set", "Set it to postgres://USER:PASSWORD@HOST/DATABASE."),
    ];
  }
  let ledger: Ledger | undefined;
  try {
    ledger = new Ledger(url);
    const facts = await serverFacts(ledger.quick);
    const { db } = ledger;
    return [
      ...checkServer(facts),
      ...await attempt("locks", async () => {
        await checkRequirements(url);
        return [ok("locks", "no transaction pooler is in the way")];
      }),
      ...checkDurability(facts),
      ...await attempt("migrations", () => checkLedger(db, flows)),
    ];
  } catch (error) {
    const fix = "Check DATABASE_URL, that the server is up, and that the database and role exist.";
    return [failure("postgres", `cannot connect: ${errorText(error)}`, fix)];
  } finally {
    await ledger?.close();
  }
}

function attempt(name: string, run: () => Promise<Check[]>): Promise<Check[]> {
  const fix = "Check that the role in DATABASE_URL may connect twice at once, and owns the schema hookjet.";
  return run().catch((error) => [
    error instanceof LedgerSetupError
      ? failureFrom(name, error.message, "Upgrade Postgres.")
      : failure(name, errorText(error), fix),
  ]);
}

function checkServer({ version, isStandby, isReadOnly, freeConnections, autovacuum }: ServerFacts): Check[] {
  return [
    ok("postgres", `connected to Postgres ${version}`),
    isReadOnly && failure(
      "postgres",
      isStandby ? "the server is a standby" : "the database is read-only",
      isStandby ? "Point DATABASE_URL at the primary." : "Turn default_transaction_read_only off.",
    ),
    freeConnections < CONNECTIONS_PER_INSTANCE && warning(
      "postgres",
      `${freeConnections} connections are free, and each instance or command can use ${CONNECTIONS_PER_INSTANCE}`,
      "Raise max_connections.",
    ),
    !autovacuum && warning("postgres", "autovacuum is off, so the ledger only grows", turnOn("autovacuum")),
  ].filter((check) => check !== false);
}

function checkDurability({ fsync, fullPageWrites, synchronousCommit }: ServerFacts): Check[] {
  const risks = [
    !fsync &&
    warning("durability", "fsync is off, so a power cut can lose acknowledged events", turnOn("fsync")),
    !fullPageWrites && warning(
      "durability",
      "full_page_writes is off, so a power cut can corrupt the ledger on most file systems",
      turnOn("full_page_writes"),
    ),
    synchronousCommit === "off" && warning(
      "durability",
      "synchronous_commit is off. hookjet turns it on for events, but a crash can lose a new token or an audit record",
      turnOn("synchronous_commit"),
    ),
  ].filter((check) => check !== false);
  return risks.length > 0
    ? risks
    : [ok("durability", "fsync, full_page_writes and synchronous_commit are on")];
}

function turnOn(setting: string): string {
  return `ALTER SYSTEM SET ${setting} = on; SELECT pg_reload_conf();`;
}

async function checkLedger(db: Database, flows: Flows | undefined): Promise<Check[]> {
  const { applied, known } = await schemaVersion(db.$client);
  if (applied < known) {
    const message = applied === 0 ? "the ledger has no tables yet" : `${applied} of ${known} are applied`;
    return [failure("migrations", message, "Run `hookjet migrate`, or start `hookjet serve`.")];
  }
  const stranded = (await laneSizes(db)).filter(({ flow, destination }) =>
    flows && !flows.get(flow)?.targets.has(destination)
  );
  return [
    ok("migrations", `the ledger is at schema version ${applied}`),
    ...stranded.map(({ flow, destination, deliveries }) =>
      warning(
        "backlog",
        `${flow}/${destination} is in no flow, so nothing retries its backlog of ${deliveries}`,
        "Put the destination back, or close the events with `hookjet dismiss`.",
      )
    ),
  ];
}
