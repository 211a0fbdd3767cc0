import { AckPolicy, DeliverPolicy, nanos, NatsError, RetentionPolicy, type StreamInfo } from "nats";
import type { Link } from "./nats.ts";

const PAGE = 2000;
export const NO_MESSAGE = 10037;
/** Allows for clocks that differ between hookjet and NATS. */
export const SKEW_MS = 5000;

export interface Stored {
  seq: number;
  /** Empty for a message that has none. */
  messageId: string;
}

/**
 * Yields the ids of a stream's messages in order, from a time or a sequence number up to the last that
 * `info` knows of. It throws rather than skip one. It may start earlier than asked.
 */
export async function* scanStream(
  link: Link,
  info: StreamInfo,
  from: { timeMs: number } | { seq: number },
): AsyncGenerator<Stored> {
  const { config: { name: stream, retention }, state } = info;
  if (state.messages === 0 || ("seq" in from && from.seq > state.last_seq)) return;
  // On other streams a consumer would take messages away from the real ones.
  if (retention !== RetentionPolicy.Limits) return yield* readEach(link, info, "seq" in from ? from.seq : 1);

  const created = await link.manager.consumers.add(stream, {
    ack_policy: AckPolicy.None,
    headers_only: true,
    mem_storage: true,
    num_replicas: 1,
    inactive_threshold: nanos(120_000),
    ...("seq" in from
      ? { deliver_policy: DeliverPolicy.StartSequence, opt_start_seq: from.seq }
      : { deliver_policy: DeliverPolicy.StartTime, opt_start_time: new Date(from.timeMs).toISOString() }),
  });
  try {
    const consumer = await link.connection.jetstream().consumers.get(stream, created.name);
    let pending = created.num_pending;
    let received = 0;
    while (pending > 0) {
      const before = received;
      for await (
        const message of await consumer.fetch({ max_messages: Math.min(pending, PAGE), expires: 2000 })
      ) {
        if (message.info.deliverySequence !== ++received) {
          throw new Error(`the scan of ${stream} lost messages`);
        }
        if (message.seq > state.last_seq) return;
        yield { seq: message.seq, messageId: message.headers?.get("Nats-Msg-Id") ?? "" };
        pending = message.info.pending;
      }
      if (received > before) continue;
      const { num_pending, delivered } = await consumer.info();
      if (num_pending > 0 || delivered.consumer_seq !== received) {
        throw new Error(`the scan of ${stream} stalled`);
      }
      return;
    }
  } finally {
    await link.manager.consumers.delete(stream, created.name).catch(() => {});
  }
}

async function* readEach(link: Link, { config, state }: StreamInfo, from: number): AsyncGenerator<Stored> {
  for (let seq = Math.max(from, state.first_seq); seq <= state.last_seq;) {
    try {
      const next = { seq, next_by_subj: ">" };
      const message = await link.manager.streams.getMessage(config.name, next);
      yield { seq: message.seq, messageId: message.header.get("Nats-Msg-Id") };
      seq = message.seq + 1;
    } catch (error) {
      if (error instanceof NatsError && error.api_error?.err_code === NO_MESSAGE) return;
      throw error;
    }
  }
}
