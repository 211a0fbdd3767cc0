// Credentials, TLS and poolers for Postgres.
import assert from "node:assert/strict";
import {
  assertReply,
  assertStreamHolds,
  createDatabase,
  createGateway,
  eventually,
  makeCertificates,
  startGateway,
  startPgBouncer,
  startPostgres,
} from "../support/mod.ts";

async function assertDelivers(database, url) {
  await using gateway = await startGateway({ database, env: { DATABASE_URL: url } });
  const id = crypto.randomUUID();
  assertReply(await gateway.deliver({ id }), 200, "dispatched");
  assert.equal((await gateway.show(id)).state, "delivered");
  await assertStreamHolds(gateway, [id]);
}

async function assertRefused(database, url, command, cause) {
  await using gateway = await createGateway({ database, env: { DATABASE_URL: url } });
  const { code, stderr } = await gateway.cli(...command.split(" "));
  assert.equal(code, 1, stderr);
  assert.match(stderr, cause);
}

/** `method` is how pg_hba.conf lets a user into any database but the harness's own. */
function startTlsPostgres({ ca, server }, method) {
  return startPostgres({
    settings: { ssl: "on", ssl_cert_file: server.cert, ssl_key_file: server.key, ssl_ca_file: ca },
    hba: `host postgres all 127.0.0.1/32 scram-sha-256\nhostssl all all 127.0.0.1/32 ${method}\n`,
  });
}

Deno.test("PgBouncer in session mode works", async () => {
  await using database = await createDatabase();
  await using pooler = await startPgBouncer(database, "session");
  await assertDelivers(database, pooler.url);
});

Deno.test("PgBouncer in transaction mode is refused by all that takes locks, naming the fix", async () => {
  await using database = await createDatabase();
  await assertDelivers(database, database.url);
  await using pooler = await startPgBouncer(database, "transaction");
  for (const command of ["serve", "replay --flow orders --again --yes"]) {
    await assertRefused(database, pooler.url, command, /pool_mode = session/);
  }
});

Deno.test("a database that cannot hold every event id is refused, naming the fix", async () => {
  await using database = await createDatabase("encoding 'LATIN1' template template0");
  await assertRefused(database, database.url, "serve", /LATIN1.*UTF8/);
});

Deno.test("a role that only owns its database is enough, with a password that needs escaping", async () => {
  await using database = await createDatabase();
  const url = Object.assign(new URL(database.url), {
    username: "owner",
    password: encodeURIComponent("p@ss:w/r%d"),
  });
  await database.sql.unsafe(`
    create role owner login password 'p@ss:w/r%d';
    alter database ${url.pathname.slice(1)} owner to owner
  `);
  await assertDelivers(database, url.href);
});

Deno.test("a wrong password is named as the cause, and is not itself printed", async () => {
  await using database = await createDatabase();
  const url = Object.assign(new URL(database.url), { password: "private-guess" }).href;
  await using gateway = await startGateway({ database, env: { DATABASE_URL: url }, ready: false });
  await eventually(() => /password authentication failed/.test(gateway.child.stderr));
  assertReply(await gateway.deliver(), 503, "starting", { retryAfter: "30" });

  const { code, stderr } = await gateway.cli("events");
  assert.equal(code, 1);
  assert.match(stderr, /password authentication failed/);
  assert.doesNotMatch(stderr + gateway.child.stderr, /private-guess/);
});

Deno.test("sslmode=require encrypts, and verify-full trusts only the authority in sslrootcert", async () => {
  const [ours, theirs] = [await makeCertificates(), await makeCertificates()];
  await using postgres = await startTlsPostgres(ours, "scram-sha-256");
  await using database = await postgres.createDatabase();

  await assertRefused(database, `${database.url}?sslmode=disable`, "migrate", /no encryption/);
  await assertDelivers(database, `${database.url}?sslmode=require`);
  await assertDelivers(database, `${database.url}?sslmode=verify-full&sslrootcert=${ours.ca}`);
  await assertRefused(
    database,
    `${database.url}?sslmode=verify-full&sslrootcert=${theirs.ca}`,
    "migrate",
    /certificate/i,
  );
});

Deno.test("sslcert and sslkey log in with a client certificate", async () => {
  const certificates = await makeCertificates();
  const { ca, client } = certificates;
  await using postgres = await startTlsPostgres(certificates, "cert");
  await using database = await postgres.createDatabase();
  const url =
    `${database.url}?sslmode=verify-full&sslrootcert=${ca}&sslcert=${client.cert}&sslkey=${client.key}`;
  await assertDelivers(database, url);
});

Deno.test("sslmode=require never falls back to a server that has no TLS", async () => {
  await using database = await createDatabase();
  await assertRefused(database, `${database.url}?sslmode=require`, "migrate", /SSL|TLS/);
});
