// A freeze or a late publish has to fall at just the right moment to matter, so these tests put it there.
import assert from "node:assert/strict";
import * as v from "valibot";
import { setLogLevel } from "../../src/core/log.ts";
import { JetStream, jetstreamSchema } from "../../src/destinations/jetstream/jetstream.ts";
import { Nats } from "../../src/destinations/jetstream/nats.ts";
import type { Message } from "../../src/destinations/message.ts";
import { eventually, type NatsServer, startNats, startProxy } from "../support/mod.ts";

setLogLevel("error");

/** A JetStream destination on a connection of its own. `send` resolves with the kind of its result. */
async function destinationAt({ port }: { port: number }, create: true | object = true) {
  const nats = new Nats({ urls: [new URL(`nats://127.0.0.1:${port}`)] });
  const config = v.parse(jetstreamSchema, { stream: "WEBHOOKS", subject: "webhooks.orders", create });
  const destination = new JetStream(config, nats);
  await destination.prepare();
  return {
    async send(id: string, changes: Partial<Message> = {}): Promise<string> {
      const message = { id, type: "webhook", headers: [], body: new TextEncoder().encode(id) };
      return (await destination.send({ ...message, isHeld: () => true, ...changes }, Infinity)).kind;
    },
    [Symbol.asyncDispose]: () => nats.close(),
  };
}

/** Publishes one message under `isHeld`, then a sound one, and returns what the stream holds. */
async function publishUnder(server: NatsServer, isHeld: () => boolean, result: string): Promise<string[]> {
  await using destination = await destinationAt(server);
  assert.equal(await destination.send("stale", { isHeld }), result);
  await eventually(async () => await destination.send("sound") === "confirmed");
  return (await server.messages()).map(({ text }) => text);
}

Deno.test("a publish that loses its lock before the write is never written", async () => {
  await using server = await startNats();
  assert.deepEqual(await publishUnder(server, () => false, "deferred"), ["sound"]);
});

Deno.test("a process frozen after its last check sends nothing once NATS has dropped it for its silence", async () => {
  await using server = await startNats({ config: 'ping_interval: "300ms"\nping_max: 2\ndebug: true' });
  const cell = new Int32Array(new SharedArrayBuffer(4));
  function freezeAtLastCheck(): boolean {
    for (
      let waits = 0;
      waits < 600 && !/Client connection closed: Stale/.test(server.child.stderr);
      waits++
    ) {
      Atomics.wait(cell, 0, 0, 50);
    }
    return true;
  }
  assert.deepEqual(await publishUnder(server, freezeAtLastCheck, "unknown"), ["sound"]);
});

Deno.test("a publish that lands while the stream is being searched for it is not sent again", async () => {
  await using server = await startNats();
  await using proxy = await startProxy(server);
  await using destination = await destinationAt(proxy, { duplicate_window: "100ms" });
  const direct = (await server.manager()).jetstream();
  await direct.publish("webhooks.orders", "earlier");
  const connection = await server.connection();
  connection.subscribe("$JS.API.CONSUMER.CREATE.>", {
    max: 1,
    callback: () => void direct.publish("webhooks.orders", "late", { msgID: "late" }),
  });
  await connection.flush();

  // The rest of the search then takes longer than the window.
  proxy.delayMs = 100;
  const unsureSince = Date.now();
  await eventually(async () => await destination.send("late", { unsureSince }) === "confirmed");
  assert.deepEqual((await server.messages()).map(({ text }) => text), ["earlier", "late"]);
});
