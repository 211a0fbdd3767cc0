// Credentials and TLS for NATS.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { credsAuthenticator, nkeyAuthenticator, nkeys } from "@nats-io/transport-node";
import {
  assertReply,
  assertStreamHolds,
  freePort,
  makeCertificates,
  senderIds,
  startGateway,
  startNats,
  tempFolder,
} from "../support/mod.ts";

async function assertDelivers(nats, env) {
  await using gateway = await startGateway({ nats, env });
  assertReply(await gateway.deliver({ id: "evt_1" }), 200, "dispatched");
  await assertStreamHolds(gateway, ["evt_1"]);
}

async function assertCannotDeliver(nats, env, cause) {
  await using gateway = await startGateway({ nats, env });
  assertReply(await gateway.deliver(), 503, "publish_error");
  await gateway.child.until(() => gateway.logs.some(({ error }) => cause.test(error)));
}

const tempFile = (text) => join(tempFolder({ file: text }), "file");

function tlsConfig({ ca, server }, { verify }) {
  return `tls { cert_file: "${server.cert}", key_file: "${server.key}", ca_file: "${ca}", verify: ${verify} }`;
}

function jwt(issuer, subject, nats) {
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const claims = {
    iss: issuer.getPublicKey(),
    sub: subject.getPublicKey(),
    iat: 1,
    nats: { ...nats, version: 2 },
  };
  const signed = `${encode({ typ: "JWT", alg: "ed25519-nkey" })}.${encode(claims)}`;
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString("base64url")}`;
}

Deno.test("a user and password in NATS_URL log in, and stay out of the log", async () => {
  const client = { user: "gateway", pass: "p@ss:w/rd" };
  await using nats = await startNats({
    config: 'authorization { user: gateway, password: "p@ss:w/rd" }',
    client,
  });
  const env = { NATS_URL: `nats://gateway:${encodeURIComponent(client.pass)}@127.0.0.1:${nats.port}` };
  await using gateway = await startGateway({ nats, env });
  assertReply(await gateway.deliver({ id: "evt_1" }), 200, "dispatched");
  await assertStreamHolds(gateway, ["evt_1"]);
  await gateway.stop();
  assert.doesNotMatch(gateway.child.stderr, /p(@|%40)ss/);
});

Deno.test("a token that NATS refuses is logged, and events arrive once NATS accepts it", async () => {
  await using nats = await startNats({
    config: 'authorization { token: "earlier" }',
    client: { token: "current" },
  });
  await using gateway = await startGateway({
    nats,
    env: { NATS_URL: `nats://current@127.0.0.1:${nats.port}` },
  });
  assertReply(await gateway.deliver({ id: "evt_1" }), 503, "publish_error");
  await gateway.child.until(() => gateway.logs.some(({ error }) => /authorization/i.test(error)));

  nats.config = 'authorization { token: "current" }';
  await nats.restart();
  assert.deepEqual(senderIds(await nats.waitForMessages(1)), ["evt_1"]);
});

Deno.test("NATS_NKEY logs in with a seed file", async () => {
  const user = nkeys.createUser();
  await using nats = await startNats({
    config: `authorization { users: [{ nkey: ${user.getPublicKey()} }] }`,
    client: { authenticator: nkeyAuthenticator(user.getSeed()) },
  });
  await assertDelivers(nats, { NATS_NKEY: tempFile(`${Buffer.from(user.getSeed())}\n`) });
});

Deno.test("NATS_CREDS logs in to a server in operator mode", async () => {
  const [operator, system, account] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createAccount()];
  const user = nkeys.createUser();
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const limits = { ...unlimited, conn: -1, disk_storage: -1, mem_storage: -1, streams: -1, consumer: -1 };
  const accounts = {
    [system.getPublicKey()]: jwt(operator, system, { type: "account" }),
    [account.getPublicKey()]: jwt(operator, account, { type: "account", limits }),
  };
  const block = (name, text) => `-----BEGIN ${name}-----\n${text}\n------END ${name}------\n\n`;
  const creds = block("NATS USER JWT", jwt(account, user, { type: "user", ...unlimited })) +
    block("USER NKEY SEED", Buffer.from(user.getSeed()));
  await using nats = await startNats({
    config: [
      `operator: "${jwt(operator, operator, { type: "operator" })}"`,
      `system_account: ${system.getPublicKey()}`,
      "resolver: MEMORY",
      `resolver_preload: ${JSON.stringify(accounts)}`,
    ].join("\n"),
    client: { authenticator: credsAuthenticator(Buffer.from(creds)) },
  });
  await assertDelivers(nats, { NATS_CREDS: tempFile(creds) });
});

Deno.test("TLS trusts the authority in NATS_CA, and no other", async () => {
  const [ours, theirs] = [await makeCertificates(), await makeCertificates()];
  await using nats = await startNats({
    config: tlsConfig(ours, { verify: false }),
    client: { tls: { caFile: ours.ca } },
  });
  await assertCannotDeliver(
    nats,
    { NATS_URL: `tls://localhost:${nats.port}`, NATS_CA: theirs.ca },
    /certificate/i,
  );
  await assertDelivers(nats, { NATS_URL: `tls://localhost:${nats.port}`, NATS_CA: ours.ca });
});

Deno.test("NATS_CERT and NATS_KEY satisfy a server that asks for a client certificate", async () => {
  const certificates = await makeCertificates();
  const { ca, client } = certificates;
  await using nats = await startNats({
    config: tlsConfig(certificates, { verify: true }),
    client: { tls: { caFile: ca, certFile: client.cert, keyFile: client.key } },
  });
  await assertDelivers(nats, { NATS_CA: ca, NATS_CERT: client.cert, NATS_KEY: client.key });
});

Deno.test("a tls:// URL never falls back to a server that has no TLS", async () => {
  await using nats = await startNats();
  await assertCannotDeliver(nats, { NATS_URL: `tls://127.0.0.1:${nats.port}` }, /tls|not.available/i);
});

Deno.test("of several servers in NATS_URL, one that answers is enough", async () => {
  await using nats = await startNats();
  await assertDelivers(nats, { NATS_URL: `nats://127.0.0.1:${freePort()},${nats.url}` });
});

Deno.test("a server that resets the connection during the handshake does not end the process", async () => {
  const { ca } = await makeCertificates();
  for (const tls of [false, true]) {
    const port = freePort();
    let resets = 0;
    await using server = createServer((socket) => {
      const reset = (text) => socket.write(text, () => socket.resetAndDestroy());
      const info = `INFO ${JSON.stringify({ version: "2.9.10", headers: true, tls_required: tls })}\r\n`;
      socket.on("error", () => {}).on("close", () => resets++);
      if (tls) reset(info);
      else socket.once("data", () => reset("-ERR 'Authorization Violation'\r\n")).write(info);
    });
    await once(server.listen(port, "127.0.0.1"), "listening");
    await using gateway = await startGateway({
      env: { NATS_URL: `nats://127.0.0.1:${port}`, NATS_CA: tls ? ca : undefined },
    });

    await gateway.child.until(() => resets >= 4);
    assertReply(await gateway.deliver(), 503, "publish_error");
  }
});
