import assert from "node:assert/strict";
import { nanos } from "@nats-io/transport-node";
import { setLogLevel } from "../../src/core/log.ts";
import { messageFinder } from "../../src/destinations/jetstream/finder.ts";
import { Nats } from "../../src/destinations/jetstream/nats.ts";
import { eventually, startNats } from "../support/mod.ts";

/** A look-up starts this long before the time that it is given. */
const SKEW_MS = 5000;

setLogLevel("error");

Deno.test("destinations on one stream share a search for unconfirmed messages, which grows both ways", async () => {
  await using server = await startNats();
  const manager = await server.manager();
  await manager.streams.add({ name: "WEBHOOKS", subjects: ["webhooks.>"], duplicate_window: nanos(1000) });
  const scans = await server.countPublishes("$JS.API.CONSUMER.CREATE.>");
  async function publish(messageId: string): Promise<{ messageId: string; since: number }> {
    const before = Date.now();
    const at = await eventually(() => Date.now() > before && Date.now());
    await manager.jetstream().publish("webhooks.orders", "{}", { msgID: messageId });
    return { messageId, since: at + SKEW_MS };
  }

  const nats = new Nats({ urls: [new URL(server.url)] });
  await nats.start();
  try {
    const [one, another] = [messageFinder(nats, "WEBHOOKS"), messageFinder(nats, "WEBHOOKS")];
    const [first, second, third] = [await publish("first"), await publish("second"), await publish("third")];
    assert.deepEqual([await one(second), await another(third), await scans()], [2, 3, 1]);
    assert.equal(await another(first), 1);
    assert.equal(await one(await publish("fourth")), 4);
    assert.deepEqual([await one(third), await another({ ...first, messageId: "never sent" })], [
      3,
      undefined,
    ]);
    assert.equal(await scans(), 3);
  } finally {
    await nats.close();
  }
});
