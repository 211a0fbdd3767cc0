// The two designs that hookjet is measured against, on the same runtime and libraries, with no logs or metrics.
//   relay: verify, parse, publish and await the acknowledgement. It keeps nothing.
//   plain: the same inside a ledger, with a connection, a lock and two commits for each request.
import { Buffer } from "node:buffer";
import { createHmac, timingSafeEqual } from "node:crypto";
import process from "node:process";
import { Hono } from "hono";
import { connect, DiscardPolicy, nanos } from "nats";
import postgres from "postgres";

const { BASELINE, BENCH_SECRET, DATABASE_URL, NATS_URL } = process.env;

const nats = await connect({ servers: NATS_URL });
await (await nats.jetstreamManager()).streams.add({
  name: "BENCH",
  subjects: ["bench.>"],
  discard: DiscardPolicy.New,
  duplicate_window: nanos(600_000),
});
const jetstream = nats.jetstream();

const pool = postgres(DATABASE_URL!, { max: 20 });
if (BASELINE === "plain") {
  await pool`create table events (id text primary key, attempt int, state text, body bytea compression lz4)`;
}

async function relay(id: string, _attempt: number, body: Uint8Array): Promise<string> {
  await jetstream.publish("bench.one", body, { msgID: id });
  return "dispatched";
}

async function plain(id: string, attempt: number, body: Uint8Array): Promise<string> {
  using sql = await pool.reserve();
  const [lock] = await sql`select pg_try_advisory_lock(hashtextextended(${id}, 0)) as taken`;
  if (!lock!.taken) return "in_flight";
  try {
    const [known] = await sql`select attempt from events where id = ${id}`;
    if (known && known.attempt >= attempt) return "duplicate";
    await sql`
      insert into events values (${id}, ${attempt}, 'running', ${body})
      on conflict (id) do update set attempt = excluded.attempt, state = 'running'
    `;
    await relay(id, attempt, body);
    await sql`update events set state = 'delivered' where id = ${id}`;
    return "dispatched";
  } finally {
    await sql`select pg_advisory_unlock(hashtextextended(${id}, 0))`;
  }
}

const handle = BASELINE === "plain" ? plain : relay;
const decoder = new TextDecoder();

const app = new Hono().get("/readyz", (c) => c.text("ready")).post("/hooks/bench", async (c) => {
  const body = await c.req.raw.bytes();
  const expected = createHmac("sha256", BENCH_SECRET!).update(body).digest();
  const given = Buffer.from(c.req.header("x-hookdeck-signature") ?? "", "base64");
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) {
    return c.json({ outcome: "bad_signature" }, 401);
  }
  JSON.parse(decoder.decode(body));
  const outcome = await handle(
    c.req.header("x-hookdeck-eventid")!,
    Number(c.req.header("x-hookdeck-attempt-count")),
    body,
  );
  return c.json({ outcome }, outcome === "in_flight" ? 503 : 200);
});

// The lines by which the harness finds a gateway.
const { addr } = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen(): void {} }, app.fetch);
for (const listener of ["ingress", "admin"]) {
  console.error(JSON.stringify({ msg: "listening", listener, address: `127.0.0.1:${addr.port}` }));
}
