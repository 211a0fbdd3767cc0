// One suite of promises that every kind of destination keeps, then what is particular to RabbitMQ.
import assert from "node:assert/strict";
import { connect } from "amqplib";
import {
  assertReply,
  eventually,
  startNats,
  startProxy,
  startRabbitMq,
  startReceiver,
} from "../support/mod.ts";
import { QUICKLY, redeliver, serve, waitForDelivery, webhook } from "./support.ts";

const MAX_MESSAGE_BYTES = 600_000;
const receiver = startReceiver();
const [nats, rabbit] = await Promise.all([
  startNats(),
  startRabbitMq({ config: `max_message_size = ${MAX_MESSAGE_BYTES}` }),
]);
const [toNats, toReceiver, toRabbit] = await Promise.all([nats, receiver, rabbit].map(startProxy));

const amqp = await connect(rabbit.url);
Deno.test.afterAll(() => amqp.close());
const channel = await amqp.createChannel();
await channel.assertExchange("events", "topic");
await channel.assertQueue("full", { arguments: { "x-max-length": 0, "x-overflow": "reject-publish" } });

/** A durable queue, and a function that gives all that has come through it. */
async function queue(name, pattern) {
  await channel.assertQueue(name);
  if (pattern) await channel.bindQueue(name, "events", pattern);
  const messages = [];
  return async () => {
    for (let message; (message = await channel.get(name, { noAck: true }));) messages.push(message);
    return messages;
  };
}
const [conforming, typed] = [await queue("conforming"), await queue("typed", "orders.#")];

const amqpUrl = `amqp://guest:guest@127.0.0.1:${toRabbit.port}`;
const KINDS = {
  jetstream: {
    config: { jetstream: { stream: "CONFORMING", subject: "conforming", create: true } },
    proxy: toNats,
    dropsRepeats: true,
    read: async () =>
      (await nats.messages("CONFORMING")).map((one) => ({ ...one, id: one.headers["Nats-Msg-Id"] })),
  },
  webhook: {
    config: webhook({ url: `http://127.0.0.1:${toReceiver.port}` }),
    proxy: toReceiver,
    read: () => receiver.requests.map((one) => ({ ...one, id: one.headers["webhook-id"] })),
  },
  rabbitmq: {
    config: { rabbitmq: { url: { env: "AMQP_URL" }, routing_key: "conforming" } },
    proxy: toRabbit,
    read: async () =>
      (await conforming()).map(({ content, properties: { headers, messageId } }) => (
        { id: messageId, headers, body: new Uint8Array(content) }
      )),
  },
};

const to = (config, more = {}) => ({ deliver: [{ name: "out", ...config, retry: QUICKLY, ...more }] });
const toQueue = (options) => to({ rabbitmq: { url: rabbit.url, ...options } });
const source = { provider: "hookdeck", secret: { env: "HOOKDECK_SIGNING_SECRET" }, type: "header.x-type" };
const gateway = await serve({
  ...Object.fromEntries(
    Object.entries(KINDS).flatMap(([kind, { config }]) => [
      [kind, { source: { ...source, body: "raw" }, forward_headers: ["x-colour"], ...to(config) }],
      [`${kind}_async`, to(config, { delivery_mode: "async" })],
      [`${kind}_hold`, to(config, { retry: { ...QUICKLY, on_unknown: "hold" } })],
      [
        `${kind}_dead`,
        to(toQueue({ routing_key: "full" }).deliver[0], { retry: { for: "0s" }, dead_letter: config }),
      ],
    ]),
  ),
  typed: { source, ...toQueue({ exchange: "events", routing_key: "orders.{type}" }) },
  unrouted: toQueue({ routing_key: "unbound" }),
  full: to({ rabbitmq: { url: rabbit.url, routing_key: "full" } }, { retry: { first_delay: "1h" } }),
  no_exchange: toQueue({ exchange: "absent", routing_key: "any" }),
}, { nats, env: { AMQP_URL: amqpUrl, NATS_URL: `nats://127.0.0.1:${toNats.port}` } });

for (const [kind, { proxy, read, dropsRepeats }] of Object.entries(KINDS)) {
  const arrivals = async (senderId) =>
    (await read()).map((one) => ({ ...one, headers: new Headers(one.headers) }))
      .filter(({ headers }) => headers.get("hookjet-event-id") === senderId);
  const idsOf = async (senderId) => (await arrivals(senderId)).map(({ id }) => id);
  /** Also leaves the flow with an open connection. */
  const recover = (flow) => eventually(async () => (await gateway.deliver({ flow })).status === 200);

  Deno.test(`${kind}: any bytes arrive unchanged, with the event's metadata and no credential`, async () => {
    for (const size of [0, 256, 500_000]) {
      const body = Uint8Array.from({ length: size }, (_, n) => n);
      const id = `${kind}_${size}`;
      const headers = {
        "content-type": "image/png",
        "x-type": "a.b",
        "x-colour": "red",
        authorization: "no",
      };
      const reply = await gateway.deliver({ flow: kind, id, body, headers });
      assertReply(reply, 200, "dispatched");

      const [message, ...more] = await arrivals(id);
      assert.deepEqual([message.body, more], [body, []]);
      const expected = {
        "content-type": "image/png",
        "ce-specversion": "1.0",
        "ce-id": reply.id,
        "ce-source": `/flows/${kind}`,
        "ce-type": "a.b",
        "hookjet-round": "1",
        "x-colour": "red",
        "authorization": null,
        "x-hookdeck-signature": null,
      };
      for (const [name, value] of Object.entries(expected)) {
        assert.equal(message.headers.get(name), value, name);
      }
    }
  });

  Deno.test(`${kind}: a sender's retry repeats nothing, and a person's gets a new message id`, async () => {
    const request = { flow: kind, id: `${kind}_rounds` };
    for (const attempt of [1, 1, 2]) {
      assert.equal((await gateway.deliver({ ...request, attempt })).status, 200);
    }
    const { id } = await gateway.deliver({ ...request, attempt: 3, trigger: "MANUAL" });
    assert.deepEqual(await idsOf(request.id), [`${id}:out:1`, `${id}:out:2`]);
  });

  Deno.test(`${kind}: it serves as a dead letter`, async () => {
    await gateway.deliver({ flow: `${kind}_dead`, id: `${kind}_dead` });
    const [{ headers }] = await arrivals(`${kind}_dead`);
    assert.deepEqual([headers.get("hookjet-failed-destination"), headers.get("hookjet-tries")], ["out", "1"]);
  });

  Deno.test(`${kind}: an outage is a 503, or a 202 if async, and both events arrive afterwards`, async () => {
    const [sync, async] = [`${kind}_outage`, `${kind}_outage_async`];
    proxy.mode = "refuse";
    proxy.cut();
    const reply = await gateway.deliver({ flow: kind, id: sync });
    assertReply(reply, 503, "publish_error");
    assert.doesNotMatch(reply.message, /127\.0\.0\.1|guest/);
    assertReply(await gateway.deliver({ flow: `${kind}_async`, id: async }), 202, "queued");
    proxy.heal();
    for (const id of [sync, async]) await gateway.waitForState(id, "delivered");
    assertReply(await redeliver(gateway, { flow: kind, id: sync, attempt: 2 }), 200, "dispatched");
    for (const id of [sync, async]) assert.equal((await idsOf(id)).length, 1);
  });

  const loseConfirmation = async (flow, id) => {
    await recover(flow);
    proxy.mode = "drop_replies";
    const pending = gateway.deliver({ flow, id });
    await eventually(async () => (await idsOf(id)).length > 0);
    proxy.heal();
    const reply = await pending;
    assertReply(reply, 503, "publish_error");
    return reply;
  };

  Deno.test(`${kind}: after a lost confirmation, any repeat has the same message id`, async () => {
    const { id } = await loseConfirmation(kind, `${kind}_lost`);
    await gateway.waitForState(id, "delivered");
    assert.deepEqual(await idsOf(`${kind}_lost`), Array(dropsRepeats ? 1 : 2).fill(`${id}:out:1`));
  });

  Deno.test(`${kind}: under on_unknown: hold, a lost confirmation waits for a person`, async () => {
    const { id } = await loseConfirmation(`${kind}_hold`, `${kind}_held`);
    await recover(`${kind}_hold`);
    await waitForDelivery(gateway, id, "out", "unknown");
    assert.equal((await idsOf(`${kind}_held`)).length, 1);
  });
}

Deno.test("a RabbitMQ message is persistent, and its routing key has the event's type", async () => {
  assertReply(
    await gateway.deliver({ flow: "typed", headers: { "x-type": "paid #1.*" } }),
    200,
    "dispatched",
  );
  const [{ fields, properties }] = await typed();
  assert.deepEqual(
    [fields.routingKey, properties.deliveryMode, properties.contentType],
    ["orders.paid__1._", 2, "application/json"],
  );
});

Deno.test("a message that RabbitMQ returns is a failure, and arrives once it has a queue", async () => {
  const reply = await gateway.deliver({ flow: "unrouted" });
  assertReply(reply, 503, "publish_error");
  assert.match(reply.message, /no queue for the routing key "unbound"/);
  const unbound = await queue("unbound");
  await gateway.waitForState(reply.id, "delivered");
  assert.equal((await unbound()).length, 1);
});

Deno.test("a full queue and a missing exchange each get their own message, and harm no other flow", async () => {
  for (const [flow, cause] of [["full", /queue may be full/], ["no_exchange", /no exchange absent/]]) {
    const reply = await gateway.deliver({ flow });
    assertReply(reply, 503, "publish_error");
    assert.match(reply.message, cause);
    assertReply(await gateway.deliver({ flow: "typed" }), 200, "dispatched");
  }
});

Deno.test("a message over RabbitMQ's size limit waits as failed, and is not tried for ever", async () => {
  const body = JSON.stringify("x".repeat(MAX_MESSAGE_BYTES));
  const first = await gateway.deliver({ flow: "typed", body });
  assertReply(first, 503, "publish_error");
  assert.match(first.message, /max_message_size of 600000/);
  await gateway.waitForState(first.id, "failed");
  await eventually(async () => (await gateway.deliver({ flow: "typed" })).status === 200);
});
