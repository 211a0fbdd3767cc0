import { once } from "node:events";
import process from "node:process";
import type { Command } from "commander";
import * as v from "valibot";
import {
  countMatches,
  cursorSchema,
  type EventView,
  type Filter,
  type Reader,
  search,
} from "../recovery/mod.ts";
import { operatorOf } from "./acting.ts";
import {
  addFilterFlags,
  checkFlowNames,
  type FilterFlags,
  parseFilter,
  parseFlag,
  withReader,
} from "./filters.ts";
import { aligned, clip, stateText, styled, timeText } from "./layout.ts";
import { examples, print, printJson, say } from "./output.ts";

const PAGE = 1000;
const LIMIT_HINT = "expected a whole number above zero";
const limitSchema = v.pipe(v.string(), v.digits(LIMIT_HINT), v.transform(Number), v.minValue(1, LIMIT_HINT));

interface Flags extends FilterFlags {
  limit: string;
  all?: boolean;
  cursor?: string;
  count?: boolean;
  json?: boolean;
}

export function eventsCommand(program: Command): void {
  const command = program.command("events")
    .description("search the ledger, newest first")
    .argument("[id...]", "hookjet's ids or senders'");
  addFilterFlags(command, "that have this destination")
    .option("-n, --limit <number>", "print at most this many", "50")
    .option("--all", "print every match")
    .option("--cursor <cursor>", "go on where an earlier listing stopped")
    .option("--count", "print only how many match")
    .option("--json", "print one JSON object for each event")
    .addHelpText(
      "after",
      examples(
        "hookjet events --state unfinished",
        "hookjet events --flow stripe --since 2h --text cus_9s6XKzkNRiz8i3",
      ),
    )
    .action(events);
}

function events(ids: string[], flags: Flags): Promise<void> {
  const filter = parseFilter(ids, flags);
  const limit = flags.all ? Infinity : parseFlag("--limit", limitSchema, flags.limit);
  const cursor = flags.cursor && parseFlag("--cursor", cursorSchema, flags.cursor);
  return withReader(async (reader) => {
    await checkFlowNames(reader, filter);
    if (!flags.count) {
      return await list(reader, filter, { limit, cursor: cursor || undefined, json: flags.json });
    }
    const count = await countMatches(reader, operatorOf({}), filter);
    printJson(flags.json ? { count } : count);
  });
}

async function list(
  reader: Reader,
  filter: Filter,
  { limit, cursor, json }: { limit: number; cursor?: string; json?: boolean },
): Promise<void> {
  const widths: number[] = [];
  let printed = 0;
  do {
    const { events, next } = await search(reader, operatorOf({}), filter, {
      limit: Math.min(PAGE, limit - printed),
      cursor,
    });
    if (events.length === 0 && printed === 0) return say("No event matches.");
    const heading = ["RECEIVED", "ID", "FLOW", "SENDER'S ID", "TYPE", "STATE", "DESTINATIONS"];
    const rows = printed === 0 ? [heading.map((title) => styled("dim", title))] : [];
    const lines = json
      ? events.map((event) => JSON.stringify(event))
      : aligned([...rows, ...events.map(rowOf)], widths);
    print(lines.join("\n"));
    if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
    printed += events.length;
    cursor = next;
  } while (cursor && printed < limit);
  if (cursor) say(`There are more. Add --all, or --cursor ${cursor}`);
}

function rowOf(event: EventView): string[] {
  const { receivedAt, id, flow, flowGone, senderId, type, state, deliveries, rejection } = event;
  const destinations = deliveries.map((delivery) =>
    delivery.name + (delivery.state === "delivered" ? "" : `:${stateText(delivery.state)}`) +
    (delivery.gone && !flowGone ? styled("red", " (gone)") : "")
  );
  return [
    timeText(receivedAt),
    id,
    flow + (flowGone ? styled("red", " (gone)") : ""),
    clip(senderId, 44),
    clip(type ?? "-", 36),
    stateText(state),
    destinations.join(", ") ||
    (state === "rejected" && rejection ? styled("dim", `(${rejection.cause})`) : "-"),
  ];
}
