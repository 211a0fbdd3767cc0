import { DeliverPolicy, type MsgHdrs, RetentionPolicy } from "nats";
import { covers } from "../subject.ts";
import type { Link } from "./nats.ts";
import { streamInfo } from "./streams.ts";

export interface Followed {
  stream: string;
  /** Missing where the message was overheard and not read from the stream. */
  seq?: number;
  at: number;
  subject: string;
  headers: Record<string, string>;
  body: Uint8Array;
}

export interface Following {
  /** False on a work-queue or interest stream, where only new publishes can be seen, repeats included. */
  isStored: boolean;
  messages: AsyncIterable<Followed>;
}

/**
 * Follows a stream's messages on any of `patterns`, or all of them, from a time or from now. It takes nothing
 * away from the stream's real consumers. Undefined if there is no such stream.
 */
export async function followStream(
  link: Link,
  stream: string,
  { patterns, sinceMs }: { patterns?: readonly string[]; sinceMs?: number },
): Promise<Following | undefined> {
  const info = await streamInfo(link.manager, stream);
  if (!info) return undefined;
  const wanted = (subject: string): boolean => patterns?.some((pattern) => covers(pattern, subject)) ?? true;
  if (info.config.retention !== RetentionPolicy.Limits) {
    const subscriptions = (info.config.subjects ?? []).map((subject) => link.connection.subscribe(subject));
    await link.connection.flush();
    const overheard = subscriptions.map(async function* (subscription): AsyncGenerator<Followed> {
      for await (const { subject, headers, data } of subscription) {
        if (wanted(subject)) yield { stream, at: Date.now(), subject, headers: byName(headers), body: data };
      }
    });
    return { isStored: false, messages: merge(overheard) };
  }

  const start = sinceMs === undefined
    ? { deliver_policy: DeliverPolicy.StartSequence, opt_start_seq: info.state.last_seq + 1 }
    : { deliver_policy: DeliverPolicy.StartTime, opt_start_time: new Date(sinceMs).toISOString() };
  // Subjects are matched here, since nats-server 2.9 gives a consumer only one filter.
  const consumer = await link.connection.jetstream().consumers.get(stream, start);
  const stored = await consumer.consume();
  async function* messages(): AsyncGenerator<Followed> {
    for await (const { seq, subject, headers, data, info } of stored) {
      const at = Math.floor(info.timestampNanos / 1e6);
      if (wanted(subject)) yield { stream, seq, at, subject, headers: byName(headers), body: data };
    }
  }
  return { isStored: true, messages: messages() };
}

/** Yields from each source as its messages arrive. */
export async function* merge<T>(sources: readonly AsyncIterable<T>[]): AsyncGenerator<T> {
  const { readable, writable } = new TransformStream<T, T>();
  const writer = writable.getWriter();
  Promise.all(sources.map(async (source) => {
    for await (const item of source) await writer.write(item);
  })).then(() => writer.close(), (error) => writer.abort(error)).catch(() => {});
  yield* readable;
}

function byName(headers: MsgHdrs | undefined): Record<string, string> {
  return Object.fromEntries([...headers ?? []].map(([name, values]) => [name, values.join(", ")]));
}
