import { ErrorCode, millis, NatsError, type StreamInfo } from "nats";
import { grouped } from "../../core/grouped.ts";
import { logRepeating } from "../../core/log.ts";
import { errorText } from "../../core/text.ts";
import type { Link, Nats } from "./nats.ts";
import { scanStream, SKEW_MS } from "./scan.ts";
import { streamInfo } from "./streams.ts";

/** A message id this close to leaving the duplicate window is no longer trusted to it. */
const WINDOW_MARGIN_MS = 15_000;
const MAX_SCANNED = 1_000_000;
const KEEP_SCAN_MS = 5000;

interface Sought {
  messageId: string;
  since: number;
}

/** What one scan saw. A backlog is looked up in many groups, which all share it and only extend it. */
interface Scan {
  streamCreated: string;
  link: Link;
  fromMs: number;
  /** It has every message from `firstSeq` to `lastSeq`. */
  firstSeq: number;
  lastSeq: number;
  seen: Map<string, number>;
}

type Finder = (sought: Sought) => Promise<number | undefined>;

// Every destination on a stream shares one, or each would read the same messages after the same outage.
const finders = new WeakMap<Nats, Map<string, Finder>>();

/**
 * Finds out whether a publish that was never confirmed is in the stream, where the duplicate window can no
 * longer tell. Resolves with its sequence number, or undefined if it is safe, or the best we can do, to send it.
 */
export function messageFinder(nats: Nats, stream: string): Finder {
  const byStream = finders.get(nats) ?? new Map<string, Finder>();
  finders.set(nats, byStream);
  if (!byStream.has(stream)) byStream.set(stream, createFinder(nats, stream));
  return byStream.get(stream)!;
}

/** Adds to `scan` the messages from `from` up to `lastSeq`. */
async function read(
  scan: Scan,
  info: StreamInfo,
  from: Parameters<typeof scanStream>[2],
  lastSeq: number,
): Promise<void> {
  const upTo = { ...info, state: { ...info.state, last_seq: lastSeq } };
  for await (const { messageId, seq } of scanStream(scan.link, upTo, from)) {
    if (scan.seen.size >= MAX_SCANNED) {
      const stream = info.config.name;
      return logRepeating("scan limit", "warn", "stopped looking for unconfirmed messages at the limit", {
        stream,
      });
    }
    scan.seen.set(messageId, seq);
    scan.firstSeq = Math.min(scan.firstSeq, seq);
  }
}

function createFinder(nats: Nats, stream: string): Finder {
  let scan: Scan | undefined;
  let forget: ReturnType<typeof setTimeout> | undefined;

  async function extend(link: Link, info: StreamInfo, fromMs: number): Promise<Scan> {
    const { created, state: { last_seq: lastSeq } } = info;
    const usable = scan?.link === link && scan.streamCreated === created && scan.lastSeq <= lastSeq;
    const next: Scan = usable
      ? scan!
      : { streamCreated: created, link, fromMs: Infinity, firstSeq: lastSeq + 1, lastSeq, seen: new Map() };
    scan = undefined;
    if (fromMs < next.fromMs) await read(next, info, { timeMs: fromMs }, next.firstSeq - 1);
    await read(next, info, { seq: next.lastSeq + 1 }, lastSeq);
    next.fromMs = Math.min(next.fromMs, fromMs);
    next.lastSeq = lastSeq;
    clearTimeout(forget);
    forget = setTimeout(() => scan = undefined, KEEP_SCAN_MS);
    forget.unref();
    return scan = next;
  }

  return grouped(async (group: Sought[]): Promise<(number | undefined)[]> => {
    const { link } = nats;
    if (!link) throw new Error("NATS is unreachable");
    try {
      const info = await streamInfo(link.manager, stream);
      const oldest = group.reduce((time, { since }) => Math.min(time, since), Infinity);
      if (!info || Date.now() - oldest + WINDOW_MARGIN_MS < millis(info.config.duplicate_window)) return [];
      let { seen } = await extend(link, info, oldest - SKEW_MS);
      // A publish that waited out the same stall as this search can be stored just after the search began.
      const latest = !group.every(({ messageId }) => seen.has(messageId)) &&
        await streamInfo(link.manager, stream);
      if (latest) ({ seen } = await extend(link, latest, oldest - SKEW_MS));
      return group.map(({ messageId }) => seen.get(messageId));
    } catch (error) {
      // Waiting would not help, and a possible repeat is better than an event that is never sent.
      const forbidden = error instanceof NatsError &&
        (error.code === ErrorCode.PermissionsViolation || error.api_error?.code === 400);
      if (!forbidden) throw error;
      logRepeating("scan refused", "warn", "may not search the stream", { stream, error: errorText(error) });
      return [];
    }
  });
}
