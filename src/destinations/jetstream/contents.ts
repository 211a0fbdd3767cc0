import { hash } from "node:crypto";
import { DiscardPolicy, millis, NatsError, RetentionPolicy, type StreamInfo } from "nats";
import type { Link, Nats } from "./nats.ts";
import { NO_MESSAGE, scanStream, SKEW_MS } from "./scan.ts";
import { STREAM_NOT_FOUND, streamInfo } from "./streams.ts";

/** What a receipt says that a stream took. */
export interface Published {
  messageId: string;
  seq: number;
  at: number;
}

export type Fate = "present" | "expired" | "consumed" | "lost";

/** What one stream held when it was scanned. */
export interface Contents {
  /** Any message stored since has a higher sequence number. */
  lastSeq: number;
  fateOf(published: Published): Promise<Fate>;
}

/** Scans a stream's message ids once, keeping eight bytes of each. */
export async function readContents(nats: Nats, stream: string, sinceMs?: number): Promise<Contents> {
  const link = await linkOf(nats);
  const info = await streamInfo(link.manager, stream);
  if (!info) return { lastSeq: 0, fateOf: () => Promise.resolve("lost") };

  let digests = new BigUint64Array(info.state.messages);
  let count = 0;
  const from = sinceMs === undefined ? { seq: 1 } : { timeMs: sinceMs - SKEW_MS };
  for await (const { messageId } of scanStream(link, info, from)) digests[count++] = digestOf(messageId);
  digests = digests.subarray(0, count).sort();

  return {
    lastSeq: info.state.last_seq,
    async fateOf(published: Published): Promise<Fate> {
      if (includes(digests, digestOf(published.messageId))) return "present";
      const fate = explainAbsence(info, published);
      if (fate === "expired") return fate;
      // It may have been stored since the scan. Another message in its place proves that the stream went back.
      const found = await messageIdAt(link, stream, published.seq);
      return found === undefined ? fate : found === published.messageId ? "present" : "lost";
    },
  };
}

function explainAbsence({ config, state, created }: StreamInfo, { seq, at }: Published): Fate {
  if (config.max_age > 0 && at - SKEW_MS < Date.now() - millis(config.max_age)) return "expired";
  if (seq > state.last_seq || Date.parse(created) > at + SKEW_MS) return "lost";
  if (config.retention !== RetentionPolicy.Limits) return "consumed";
  const evicts = config.discard === DiscardPolicy.Old && (config.max_msgs > 0 || config.max_bytes > 0);
  return (evicts && seq < state.first_seq) || config.max_msgs_per_subject > 0 ? "expired" : "lost";
}

/** Deletes the message at `seq` only if it has this id, since sequence numbers are reused after a loss. */
export async function deleteMessage(
  nats: Nats,
  stream: string,
  { seq, messageId }: Omit<Published, "at">,
): Promise<"deleted" | "absent" | "displaced"> {
  const link = await linkOf(nats);
  const found = await messageIdAt(link, stream, seq);
  if (found !== messageId) return found === undefined ? "absent" : "displaced";
  await link.manager.streams.deleteMessage(stream, seq, true);
  return "deleted";
}

/** Finds the messages of these events where no receipt says where they are. */
export async function findMessages(
  nats: Nats,
  stream: string,
  eventIds: ReadonlySet<string>,
  sinceMs: number,
): Promise<(Omit<Published, "at"> & { eventId: string })[]> {
  const link = await linkOf(nats);
  const info = await streamInfo(link.manager, stream);
  const found = [];
  for await (const stored of info ? scanStream(link, info, { timeMs: sinceMs - SKEW_MS }) : []) {
    const eventId = stored.messageId.split(":", 1)[0]!;
    if (eventIds.has(eventId)) found.push({ ...stored, eventId });
  }
  return found;
}

async function linkOf(nats: Nats): Promise<Link> {
  await nats.start();
  if (!nats.link) throw new Error("NATS is unreachable. Check NATS_URL, and that the server is up");
  return nats.link;
}

async function messageIdAt(link: Link, stream: string, seq: number): Promise<string | undefined> {
  try {
    return (await link.manager.streams.getMessage(stream, { seq })).header.get("Nats-Msg-Id");
  } catch (error) {
    const code = error instanceof NatsError && error.api_error?.err_code;
    if (code === NO_MESSAGE || code === STREAM_NOT_FOUND) return undefined;
    throw error;
  }
}

function digestOf(messageId: string): bigint {
  return BigInt(`0x${hash("sha256", messageId, "hex").slice(0, 16)}`);
}

function includes(sorted: BigUint64Array, value: bigint): boolean {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (sorted[middle]! < value) low = middle + 1;
    else high = middle;
  }
  return sorted[low] === value;
}
