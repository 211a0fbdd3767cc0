import { Buffer, isUtf8 } from "node:buffer";
import { once } from "node:events";
import process from "node:process";
import type { Command } from "commander";
import { destinationsIn } from "../config/flow.ts";
import { createBrokers, loadFlows } from "../config/flows.ts";
import { loadSettings, type Settings } from "../config/settings.ts";
import { parseDuration } from "../core/duration.ts";
import { setLogLevel } from "../core/log.ts";
import { printable } from "../core/text.ts";
import type { Brokers } from "../destinations/brokers.ts";
import { type Followed, followStream, merge } from "../destinations/jetstream/follow.ts";
import { JetStream } from "../destinations/jetstream/jetstream.ts";
import { flowNamed } from "./context.ts";
import { examples, print, say, UsageError } from "./output.ts";

const PREVIEW_BYTES = 160;

interface Options {
  stream?: string;
  since?: string;
  limit?: string;
  full?: boolean;
  json?: boolean;
}

export function tailCommand(program: Command): void {
  program.command("tail")
    .description("follow what reaches JetStream, as a consumer would, without taking anything from it")
    .argument("[flow]", "only this flow's subjects (default: every flow's)")
    .option("--stream <name>", "one stream; without a flow, all of its subjects")
    .option("--since <duration>", "start this long ago, such as 10m (default: now)")
    .option("--limit <number>", "exit after this many messages")
    .option("--full", "print each message's headers and whole body")
    .option("--json", "print one JSON object for each message")
    .addHelpText("after", examples("hookjet tail orders", "hookjet tail --since 1h --limit 20 --json"))
    .action(tail);
}

async function tail(flow: string | undefined, options: Options): Promise<void> {
  const agoMs = options.since === undefined ? undefined : parseDuration(options.since);
  if (options.since !== undefined && agoMs === undefined) {
    throw new UsageError("--since takes a duration with a unit, such as 30s, 10m or 2h");
  }
  if (options.limit !== undefined && !/^[1-9]\d*$/.test(options.limit)) {
    throw new UsageError("--limit takes a whole number from 1");
  }
  const sinceMs = agoMs === undefined ? undefined : Math.max(0, Date.now() - agoMs);
  const settings = loadSettings();
  setLogLevel("error");
  const brokers = createBrokers(settings);
  try {
    const streams = await streamsToFollow(settings, brokers, flow, options.stream);
    await brokers.nats.start();
    const { link, lastError } = brokers.nats;
    if (!link) throw new Error(`Cannot reach NATS: ${lastError}. Check NATS_URL, and that the server is up.`);

    const sources: AsyncIterable<Followed>[] = [];
    for (const [stream, patterns] of streams) {
      const following = await followStream(link, stream, { patterns, sinceMs });
      if (!following) {
        throw new Error(`There is no stream ${stream}. \`hookjet doctor\` says how to make it.`);
      }
      if (!following.isStored) {
        say(
          `${stream} deletes what is consumed, so only new publishes are shown, with any repeats that it drops.`,
        );
      }
      sources.push(following.messages);
    }
    const interrupted = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    say(`Following ${[...streams.keys()].join(", ")}. Press Ctrl-C to stop.`);
    await Promise.race([interrupted, printEach(merge(sources), options)]);
  } finally {
    await brokers.close();
  }
}

/** Each stream with the subjects wanted of it, or undefined for all. */
async function streamsToFollow(
  settings: Settings,
  brokers: Brokers,
  flow: string | undefined,
  only: string | undefined,
): Promise<Map<string, string[] | undefined>> {
  if (only && !flow) return new Map([[only, undefined]]);
  const { flows } = await loadFlows(settings, brokers);
  const destinations = destinationsIn(flow ? [flowNamed(flows, flow)] : flows.values())
    .filter((destination) => destination instanceof JetStream).filter(({ stream }) =>
      !only || stream === only
    );
  if (destinations.length === 0) {
    throw new UsageError(
      `Nothing in ${flow ? `the flow ${flow}` : "any flow"} publishes to ${only ?? "JetStream"}.`,
    );
  }
  const byStream = Map.groupBy(destinations, ({ stream }) => stream);
  return new Map([...byStream].map(([stream, users]) => [stream, users.map(({ pattern }) => pattern)]));
}

async function printEach(messages: AsyncIterable<Followed>, { limit, full, json }: Options): Promise<void> {
  let left = Number(limit ?? Infinity);
  for await (const message of messages) {
    // JSON leaves some controls as they are, and `printable` spells them in a way that is still JSON.
    const lines = json ? [asJson(message)] : full ? inFull(message) : [inBrief(message)];
    print(lines.map(printable).join("\n"));
    if (--left === 0) return;
    if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
  }
}

function asJson({ at, body, ...rest }: Followed): string {
  const bytes = Buffer.from(body);
  const content = isUtf8(bytes) ? { body: bytes.toString() } : { bodyBase64: bytes.toString("base64") };
  return JSON.stringify({ at: new Date(at), ...rest, ...content });
}

function heading({ at, stream, seq, subject }: Followed): string {
  return `${new Date(at).toISOString()}  ${stream}${seq === undefined ? "" : `#${seq}`}  ${subject}`;
}

function inBrief(message: Followed): string {
  const { headers, body } = message;
  const start = Buffer.from(body.subarray(0, PREVIEW_BYTES)).toString().replace(/[ \t\r\n]+/g, " ");
  return `${heading(message)}  ${headers["Hookjet-Event-Id"] ?? "-"}  ${start}${
    body.length > PREVIEW_BYTES ? "…" : ""
  }`;
}

function inFull(message: Followed): string[] {
  const headers = Object.entries(message.headers).map(([name, value]) => `${name}: ${value}`);
  return [heading(message), ...headers, "", ...Buffer.from(message.body).toString().split(/\r?\n/), ""];
}
