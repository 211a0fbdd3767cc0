// What a consumer gets for a delivery that was answered 200.
import assert from "node:assert/strict";
import {
  assertReply,
  assertStreamHolds,
  createDatabase,
  hookdeckFlow,
  hookdeckSignature,
  jetstream,
  SECRET,
  senderIds,
  startGateway,
  startNats,
} from "../support/mod.ts";

Deno.test("a message carries the event's metadata as CloudEvents headers", async () => {
  await using gateway = await startGateway();
  const before = Date.now();
  const { id } = await gateway.deliver({ id: "evt_1" });
  const [{ headers }] = await gateway.nats.messages();

  assert.match(id, /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
  assert.partialDeepStrictEqual(headers, {
    "ce-specversion": "1.0",
    "ce-id": id,
    "ce-source": "/flows/orders",
    "ce-type": "webhook",
    "content-type": "application/json",
    "Hookjet-Event-Id": "evt_1",
    "Hookjet-Round": "1",
  });
  assert.ok(headers["Nats-Msg-Id"]);
  assert.ok(before <= Date.parse(headers["ce-time"]) && Date.parse(headers["ce-time"]) <= Date.now());
});

Deno.test("an event has the same ids on another ledger, as it must after a restore", async () => {
  const ids = [];
  for (const attempt of [1, 2]) {
    await using gateway = await startGateway();
    await gateway.deliver({ id: "evt_1", attempt });
    const [{ headers }] = await gateway.nats.messages();
    ids.push([headers["ce-id"], headers["Nats-Msg-Id"]]);
  }
  assert.deepEqual(ids[0], ids[1]);
});

Deno.test("the bytes that arrive are the bytes delivered, also from the ledger", async () => {
  await using gateway = await startGateway();
  const bodies = [
    '{ "a":1.0, "a":2 }\n',
    '{"id":"a\\u0000b","s":"\\ud800"}',
    '{"id":9007199254740993}',
    '\uFEFF{"after":"a byte order mark"}',
    '\r\n["é", "日本", "😀", "\\\\x00", "\'"]\t',
  ];
  for (const body of bodies) assertReply(await gateway.deliver({ body }), 200, "dispatched");
  await gateway.json("replay", "--flow", "orders", "--again", "--yes");

  const messages = await gateway.nats.waitForMessages(bodies.length * 2);
  for (const round of ["1", "2"]) {
    const texts = messages.filter(({ headers }) => headers["Hookjet-Round"] === round).map(({ text }) =>
      text
    );
    assert.deepEqual(texts.sort(), bodies.toSorted());
  }
});

Deno.test("two destinations on one stream each get their message", async () => {
  const orders = hookdeckFlow({ one: jetstream(), two: jetstream({ subject: "webhooks.audit" }) });
  await using gateway = await startGateway({ flows: { orders } });
  assertReply(await gateway.deliver(), 200, "dispatched");
  assert.deepEqual((await gateway.nats.messages()).map(({ subject }) => subject), [
    "webhooks.orders",
    "webhooks.audit",
  ]);
});

Deno.test("credentials and Nats-* headers of a request reach neither the consumer nor the ledger", async () => {
  await using gateway = await startGateway();
  await gateway.deliver({ id: "evt_1" });
  const headers = {
    "authorization": "Bearer private-token",
    "cookie": "session=private-cookie",
    "nats-rollup": "all",
    "nats-msg-id": "chosen-by-the-sender",
  };
  assertReply(await gateway.deliver({ id: "evt_2", body: "{}", headers }), 200, "dispatched");

  await assertStreamHolds(gateway, ["evt_1", "evt_2"]);
  const published = JSON.stringify((await gateway.nats.messages())[1].headers);
  assert.doesNotMatch(published, /private|rollup|chosen-by/i);
  assert.ok(!published.includes(hookdeckSignature("{}")));
  assert.doesNotMatch(
    JSON.stringify(await gateway.database.sql`select headers from hookjet.bodies`),
    /private/,
  );
});

Deno.test("an event id that spells Nats-Rollup purges nothing", async () => {
  await using nats = await startNats();
  await (await nats.manager()).streams.add({
    name: "WEBHOOKS",
    subjects: ["webhooks.>"],
    allow_rollup_hdrs: true,
  });
  await using gateway = await startGateway({ nats });
  const ids = ["evt_1", "Nats-Rollup: all", "Nats-Expected-Last-Sequence: 99"];
  for (const id of ids) assertReply(await gateway.deliver({ id }), 200, "dispatched");
  assert.deepEqual(senderIds(await nats.messages()).map(decodeURIComponent), ids);
});

Deno.test("an event id that spells Nats-Msg-Id is still deduplicated by the stream", async () => {
  await using gateway = await startGateway();
  const publishes = await gateway.nats.countPublishes();
  const id = "Nats-Msg-Id: mine";
  assertReply(await gateway.deliver({ id }), 200, "dispatched");

  // With an empty ledger, only the stream can know that this is a repeat.
  await using database = await createDatabase();
  await using forgetful = await gateway.another({ database });
  assertReply(await forgetful.deliver({ id }), 200, "dispatched");
  assert.equal(await publishes(), 2);
  assert.deepEqual(senderIds(await gateway.nats.messages()).map(decodeURIComponent), [id]);
});

Deno.test("awkward event ids in one burst fail neither themselves nor their neighbours", async () => {
  await using gateway = await startGateway();
  const ids = [
    '"quoted"',
    "back\\slash",
    "{braces}",
    "NULL",
    "it's",
    "100%",
    "caf\xe9",
    "x".repeat(512),
    "plain",
  ];
  const [tooLong, ...replies] = await Promise.all(
    ["x".repeat(4000), ...ids].map((id) => gateway.deliver({ id })),
  );

  assertReply(tooLong, 400, "no_event_id");
  for (const reply of replies) assertReply(reply, 200, "dispatched");
  assert.deepEqual(senderIds(await gateway.nats.messages()).map(decodeURIComponent).sort(), ids.toSorted());
});

Deno.test("logs are JSON lines with no body, secret or password", async () => {
  await using gateway = await startGateway();
  const body = '{"card":"private-number"}';
  await gateway.deliver({ body });
  await gateway.deliver({ body, secret: "another" });
  await gateway.deliver({ body: `${body} private-and-malformed` });
  await gateway.nats.stop();
  await gateway.deliver({ body });
  assert.equal(await gateway.stop(), 0);

  const { stdout, stderr } = gateway.child;
  assert.equal(stdout, "");
  assert.match(stderr, /publish_error/);
  for (const line of stderr.trimEnd().split("\n")) {
    assert.ok(JSON.parse(line).level && JSON.parse(line).msg, line);
  }
  for (const secret of ["private", SECRET, hookdeckSignature(body), new URL(gateway.database.url).password]) {
    assert.ok(!stderr.includes(secret), `the log holds ${secret}`);
  }
});
