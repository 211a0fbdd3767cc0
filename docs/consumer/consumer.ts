// Consumes hookjet's messages into Postgres, so that each takes effect once however often it arrives.
import process from "node:process";
import { AckPolicy, jetstreamManager, type JsMsg } from "@nats-io/jetstream";
import { connect, nanos } from "@nats-io/transport-node";
import postgres from "postgres";

const STREAM = "WEBHOOKS";
const CONSUMER = "orders";
const ACK_WAIT_MS = Number(process.env.ACK_WAIT_MS ?? 30_000);
const RETRY_DELAY_MS = 5000;

const sql = postgres(process.env.APP_DATABASE_URL!, { onnotice: (): void => {} });
await sql`
  create table if not exists handled (consumer text, key text, primary key (consumer, key));
  create table if not exists orders (event_id uuid primary key, body bytea not null, builds integer not null);
  create table if not exists emails (event_id uuid not null);
`.simple();

/** True the first time only. The key commits with the work, or not at all. */
async function isFirst(transaction: postgres.TransactionSql, key: string): Promise<boolean> {
  const { count } =
    await transaction`insert into handled values (${CONSUMER}, ${key}) on conflict do nothing`;
  return count === 1;
}

async function handle({ headers, data }: JsMsg): Promise<void> {
  const id = headers!.get("ce-id");
  const round = headers!.get("Hookjet-Round");
  await sql.begin(async (transaction) => {
    // Work that `hookjet replay --again` should redo is keyed on the round too.
    if (await isFirst(transaction, `${id}/${round}`)) {
      await transaction`
        insert into orders values (${id}, ${data}, 1)
        on conflict (event_id) do update set body = excluded.body, builds = orders.builds + 1
      `;
    }
    // Work that must never happen twice is keyed on the event alone.
    if (await isFirst(transaction, id)) await transaction`insert into emails values (${id})`;
  });
}

const connection = await connect({
  servers: (process.env.NATS_URL ?? "127.0.0.1:4222").split(","),
  maxReconnectAttempts: -1,
});
const manager = await jetstreamManager(connection);
await manager.consumers.add(STREAM, {
  durable_name: CONSUMER,
  filter_subject: "webhooks.orders",
  ack_policy: AckPolicy.Explicit,
  ack_wait: nanos(ACK_WAIT_MS),
});
const consumer = await manager.jetstream().consumers.get(STREAM, CONSUMER);

// A small batch, since each message's ack_wait runs while it waits its turn here.
for await (const message of await consumer.consume({ max_messages: 10 })) {
  try {
    await handle(message);
    // After the commit: a crash between the two repeats the message, and never loses it.
    message.ack();
  } catch (error) {
    console.error(`Cannot handle message ${message.seq}: ${error}`);
    message.nak(RETRY_DELAY_MS);
  }
}
