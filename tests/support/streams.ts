import type { JetStreamManager } from "@nats-io/jetstream";
import { eventually } from "./eventually.ts";

export interface StoredMessage {
  seq: number;
  subject: string;
  /** By name, in the letter case that it was published in. */
  headers: Record<string, string>;
  body: Uint8Array;
  text: string;
}

const BATCH = 1000;

/** Reads what the stream holds now, as a consumer would, without keeping it all in memory. */
export async function* readStream(manager: JetStreamManager, stream: string): AsyncGenerator<StoredMessage> {
  if ((await manager.streams.info(stream)).state.messages === 0) return;
  // A cluster may place the consumer on a node that is down, and then never answers.
  const consumer = await eventually(() => manager.jetstream().consumers.get(stream), { timeoutMs: 60_000 });
  for await (const { seq, subject, headers, data, info } of await consumer.consume({ max_messages: BATCH })) {
    yield {
      seq,
      subject,
      headers: Object.fromEntries([...headers ?? []].map(([name, values]) => [name, values.join(", ")])),
      body: new Uint8Array(data),
      text: new TextDecoder("utf-8", { ignoreBOM: true }).decode(data),
    };
    if (info.pending === 0) break;
  }
  await consumer.delete();
}

/** The sender's id of each message, in order. */
export function senderIds(messages: readonly StoredMessage[]): (string | undefined)[] {
  return messages.map(({ headers }) => headers["Hookjet-Event-Id"]);
}
