// The numbers are spelt out, as docs/limits.md states them, so that changing a limit fails here.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import {
  assertReply,
  eventually,
  hookdeck,
  hookdeckFlow,
  jetstream,
  RawRequest,
  startGateway,
  startNats,
  startReceiver,
  type StoredMessage,
} from "../support/mod.ts";

const MAX_BODY_BYTES = 25 * 1024 * 1024;

function jsonOf(bytes: number): string {
  return `"${"x".repeat(bytes - 2)}"`;
}

Deno.test("each limit on a request holds at its value and one past it", async (t) => {
  await using nats = await startNats({ config: "max_payload: 32MB" });
  await using upstream = startReceiver(({ text }) => new Response("x".repeat(Number(text))));
  const source = "source: { provider: hookdeck, secret: { env: HOOKDECK_SIGNING_SECRET }";
  await using gateway = await startGateway({
    nats,
    flows: {
      orders:
        `${source}, type: body.type }\ndeliver: [{ name: bus, ${jetstream()} }]\nforward_headers: [x-note]`,
      batches: hookdeckFlow(
        { bus: jetstream({ stream: "CHILDREN", subject: "children" }) },
        "batch: { mode: shared }",
      ),
      proxy: `${source} }\nhttp_request: { url: "${upstream.url}" }\nrespond: upstream`,
    },
  });

  /** The stream's messages since the last call. */
  let seen = 0;
  async function published(): Promise<Pick<StoredMessage, "body" | "headers">[]> {
    const { streams } = await nats.manager();
    const { state } = await streams.info("WEBHOOKS");
    const messages = [];
    while (seen < state.last_seq) {
      const { data, header } = (await streams.getMessage("WEBHOOKS", { seq: ++seen }))!;
      messages.push({
        body: data,
        headers: Object.fromEntries([...header].map(([name, [value]]) => [name, value!])),
      });
    }
    return messages;
  }

  await t.step("an id has up to 512 characters", async () => {
    assertReply(await gateway.deliver({ id: "i".repeat(512) }), 200, "dispatched");
    assertReply(await gateway.deliver({ id: "i".repeat(513) }), 400, "no_event_id");
    assert.deepEqual((await published()).map(({ headers }) => headers["Hookjet-Event-Id"]), [
      "i".repeat(512),
    ]);
  });

  await t.step("a forwarded header has up to 4,096 characters", async () => {
    assertReply(await gateway.deliver({ headers: { "x-note": "n".repeat(4096) } }), 200, "dispatched");
    const over = await gateway.deliver({ headers: { "x-note": "n".repeat(4097) } });
    assertReply(over, 400, "invalid_payload");
    assert.match(over.message, /x-note.*4096/);
    assert.deepEqual((await published()).map(({ headers }) => headers["x-note"]), ["n".repeat(4096)]);
  });

  await t.step("a type is kept up to 200 characters, and a longer one is cut", async () => {
    for (const type of ["a".repeat(200), "b".repeat(201)]) {
      assertReply(await gateway.deliver({ body: JSON.stringify({ type }) }), 200, "dispatched");
    }
    assert.deepEqual((await published()).map(({ headers }) => headers["ce-type"]), [
      "a".repeat(200),
      "b".repeat(200),
    ]);
  });

  await t.step("JSON nests up to 128 deep", async () => {
    const nested = (depth: number): string => "[".repeat(depth) + "]".repeat(depth);
    assertReply(await gateway.deliver({ body: nested(128) }), 200, "dispatched");
    const over = await gateway.deliver({ body: nested(129) });
    assertReply(over, 400, "malformed_body");
    assert.match(over.message, /128/);
    assert.equal((await published()).length, 1);
  });

  await t.step("an attempt number counts up to 10,000, and a higher one is absent", async () => {
    assertReply(await gateway.deliver({ id: "counted", attempt: 1 }), 200, "dispatched");
    assertReply(await gateway.deliver({ id: "counted", attempt: 10_001 }), 200, "duplicate");
    assertReply(await gateway.deliver({ id: "counted", attempt: 10_000 }), 200, "dispatched");
    assert.equal((await published()).length, 1);
  });

  await t.step("an upstream's reply is passed on up to 64 KiB", async () => {
    const full = await gateway.deliver({ flow: "proxy", body: "65536" });
    assert.deepEqual([full.status, full.text.length], [200, 65_536]);
    assertReply(await gateway.deliver({ flow: "proxy", body: "65537" }), 502, "upstream_error");
  });

  await t.step("a batch has up to 10,000 children", async () => {
    const batch = (count: number): string => JSON.stringify(Array.from({ length: count }, (_, n) => ({ n })));
    const before = await gateway.database.count("events");
    assertReply(await gateway.deliver({ flow: "batches", body: batch(10_001) }), 413, "too_large");
    assert.equal(await gateway.database.count("events"), before);

    // On a slow machine one request's time can run out, and then the sender's retry finishes the batch.
    const full = { flow: "batches", id: "full", body: batch(10_000) };
    const reply = await eventually(async () => {
      const reply = await gateway.deliver(full);
      return reply.status < 500 && reply;
    }, { timeoutMs: 90_000 });
    assert.deepEqual([reply.status, reply.json.counts.children], [200, 10_000]);
    const { streams } = await nats.manager();
    await eventually(async () => (await streams.info("CHILDREN")).state.messages === 10_000);
  });

  await t.step("a body of 25 MiB is delivered, whether or not its length is declared", async () => {
    const body = jsonOf(MAX_BODY_BYTES);
    assertReply(await gateway.deliver({ body }), 200, "dispatched");
    const chunked = { ...hookdeck({ body }), body: new Blob([body]).stream() };
    assertReply(await gateway.request("/hooks/orders", chunked), 200, "dispatched");
    assert.deepEqual((await published()).map((message) => Buffer.from(body).equals(message.body)), [
      true,
      true,
    ]);
  });

  await t.step("one byte more is refused, without waiting for the rest", async () => {
    const url = `${gateway.url}/hooks/orders`;
    const { headers } = hookdeck();
    using declared = await RawRequest.open(url, { ...headers, "content-length": MAX_BODY_BYTES + 1 });
    assert.match(await declared.reply(), /^HTTP\/1.1 413.*"too_large"/s);
    using chunked = await RawRequest.open(url, { ...headers, "transfer-encoding": "chunked" });
    await chunked.write(`${(MAX_BODY_BYTES + 1).toString(16)}\r\n${jsonOf(MAX_BODY_BYTES + 1)}`);
    assert.match(await chunked.reply(), /^HTTP\/1.1 413.*"too_large"/s);
    assert.deepEqual(await published(), []);
  });
});
