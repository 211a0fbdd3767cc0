import assert from "node:assert/strict";
import { join } from "node:path";
import {
  createGateway,
  eventually,
  freePort,
  HOOKJET,
  mustRun,
  ORDERS_FLOW,
  startGateway,
  writeFile,
} from "../support/mod.ts";

const COMMANDS = ["serve", "validate", "send", "events", "show", "replay", "migrate"];
const NO_SETTINGS = { env: { HOOKJET_ENV_FILE: "/dev/null" } };

Deno.test("--version and each command's --help, with an example, need no settings", async () => {
  assert.match(await mustRun([HOOKJET, "--version"], NO_SETTINGS), /\d+\.\d+\.\d+/);
  for (const command of COMMANDS) {
    assert.match(await mustRun([HOOKJET, command, "--help"], NO_SETTINGS), /Examples?:.*hookjet /s);
  }
});

Deno.test("wrong usage exits 2, and says why on stderr alone", async () => {
  await using gateway = await createGateway();
  for (
    const args of [["serv"], ["show"], ["replay", "--state"], ["events", "--nope"], [
      "events",
      "--state",
      "lost",
    ], [
      "events",
      "--since",
      "soon",
    ]]
  ) {
    const { code, stdout, stderr } = await gateway.cli(...args);
    assert.deepEqual({ args, code, stdout }, { args, code: 2, stdout: "" });
    assert.notEqual(stderr, "");
  }
});

Deno.test("validate passes the example flow with no server in reach", async () => {
  const env = {
    DATABASE_URL: `postgres://127.0.0.1:${freePort()}/none`,
    NATS_URL: `nats://127.0.0.1:${freePort()}`,
  };
  await using gateway = await createGateway({ env });
  const { code, stderr } = await gateway.cli("validate", "--strict");
  assert.equal(code, 0, stderr);
});

Deno.test("a misspelt provider or key stops validate and serve, with its file and line", async () => {
  const flows = {
    one: ORDERS_FLOW.replace("hookdeck", "hookdek"),
    two: ORDERS_FLOW.replace("secret:", "secrte:"),
  };
  await using gateway = await createGateway({ flows });
  for (const command of ["validate", "serve"]) {
    const { code, stdout, stderr } = await gateway.cli(command);
    assert.equal(code, 1);
    assert.match(stdout + stderr, /one\.yaml:2.*hookdek.*hookdeck/);
    assert.match(stdout + stderr, /two\.yaml:3.*secrte/);
  }
});

Deno.test("a missing or malformed setting stops serve, by name", async () => {
  const mistakes = {
    DATABASE_URL: undefined,
    HOOKJET_MAX_CONCURRENT: "lots",
    HOOKJET_ALLOW_RETRY_CANCEL: "maybe",
  };
  for (const [name, value] of Object.entries(mistakes)) {
    await using gateway = await createGateway({ env: { [name]: value } });
    const { code, stderr } = await gateway.cli("serve");
    assert.notEqual(code, 0);
    assert.match(stderr, new RegExp(name));
  }
});

Deno.test("a port that is taken stops serve with the address and no stack trace", async () => {
  await using gateway = await startGateway();
  const { code, stderr } = await gateway.cli("serve");
  assert.equal(code, 1);
  assert.match(stderr, new RegExp(`${new URL(gateway.url).port}|${new URL(gateway.adminUrl).port}`));
  assert.doesNotMatch(stderr, /^\s+at /m);
});

Deno.test("commands read their settings from the environment file", async () => {
  await using gateway = await startGateway();
  const { id } = await gateway.deliver();
  const file = writeFile(
    join(gateway.folder, "hookjet.env"),
    `# The ledger\nDATABASE_URL="${gateway.database.url}"\n`,
  );
  assert.ok((await mustRun([HOOKJET, "events"], { env: { HOOKJET_ENV_FILE: file } })).includes(id));
});

Deno.test("send posts a new signed event each time, and exits 1 if it is refused", async () => {
  await using gateway = await startGateway();
  const replies = [await gateway.cli("send", "orders"), await gateway.cli("send", "orders")];
  const messages = await gateway.nats.messages();
  assert.equal(messages.length, 2);
  for (const [index, { code, stdout }] of replies.entries()) {
    assert.equal(code, 0);
    assert.ok(stdout.includes(messages[index].headers["ce-id"]), stdout);
  }

  gateway.env.HOOKDECK_SIGNING_SECRET = "another";
  const { code, stdout, stderr } = await gateway.cli("send", "orders");
  assert.equal(code, 1);
  assert.match(stdout + stderr, /bad_signature/);
});

Deno.test("events lists the ledger, and filters by flow, state and time", async () => {
  await using gateway = await startGateway({ flows: { orders: ORDERS_FLOW, refunds: ORDERS_FLOW } });
  await gateway.deliver({ id: "evt_order" });
  await gateway.deliver({ id: "evt_refund", flow: "refunds" });
  await gateway.deliver({ id: "evt_broken", body: "{" });
  const found = async (...args) =>
    (await gateway.json("events", ...args)).map(({ senderId }) => senderId).sort();

  assert.deepEqual(await found("--since", "1h"), ["evt_broken", "evt_order", "evt_refund"]);
  assert.deepEqual(await found("--until", "2020-01-01T00:00:00Z"), []);
  assert.deepEqual(await found("--flow", "refunds"), ["evt_refund"]);
  assert.deepEqual(await found("--flow", "orders", "--state", "delivered"), ["evt_order"]);
  assert.match((await gateway.cli("events", "--state", "rejected")).stdout, /evt_broken/);
});

Deno.test("show tells an event's whole story, by hookjet's id or the sender's", async () => {
  await using gateway = await startGateway();
  await gateway.nats.stop();
  const { id } = await gateway.deliver({ id: "evt_1" });
  await gateway.nats.start();
  await eventually(async () => (await gateway.deliver({ id: "evt_1", attempt: null })).status === 200);

  const story = await gateway.show(id);
  assert.partialDeepStrictEqual(story, {
    id,
    flow: "orders",
    senderId: "evt_1",
    state: "delivered",
    round: 1,
    deliveries: [{ name: "bus", state: "delivered", receipt: { stream: "WEBHOOKS", seq: 1 } }],
  });
  assert.equal(story.attempts[0].outcome, "publish_error");
  assert.match(JSON.stringify(story.deliveries[0].errors), /NATS/);
  assert.deepEqual(await gateway.show("evt_1"), story);
  assert.match((await gateway.cli("show", "evt_1")).stdout, /delivered.*WEBHOOKS/s);

  const missing = await gateway.cli("show", "evt_never");
  assert.deepEqual([missing.code, missing.stdout], [1, ""]);
  assert.match(missing.stderr, /evt_never/);
});
