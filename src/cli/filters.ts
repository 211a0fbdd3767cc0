// The flags that select events, the same for every command.
import type { Command } from "commander";
import * as v from "valibot";
import { createBrokers, readFlows } from "../config/flows.ts";
import { parseDuration } from "../core/duration.ts";
import { suggest } from "../core/text.ts";
import { Engine } from "../dispatch/engine.ts";
import { distinctRoutes } from "../ledger/search.ts";
import { type Filter, filterSchema, type Reader } from "../recovery/mod.ts";
import { withLedger } from "./context.ts";
import { UsageError } from "./output.ts";

export interface FilterFlags {
  flow?: string[];
  state?: string[];
  type?: string;
  tenant?: string;
  destination?: string;
  senderId?: string;
  since?: string;
  until?: string;
  text?: string;
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function addFilterFlags(command: Command, destinationHelp: string): Command {
  return command
    .option("--flow <names>", "of these flows, joined by commas", collect)
    .option("--state <states>", "in these states, joined by commas, or `unfinished`", collect)
    .option("--type <type>", "of this event type")
    .option("--tenant <tenant>", "of this account, shop or installation")
    .option("--destination <name>", destinationHelp)
    .option("--sender-id <id>", "with this id of the sender's")
    .option("--since <time>", "received since: an age such as 2h, or a time such as 2026-03-01T14:00Z")
    .option("--until <time>", "received before this age or time")
    .option("--text <text>", "whose body holds this exact text (slow: narrow it with other flags)");
}

/** Ages count back from `now`. */
export function parseFilter(ids: readonly string[], flags: FilterFlags, now = Date.now()): Filter {
  const { flow, state, type, tenant, destination, senderId, text } = flags;
  const [since, until] = [flags.since, flags.until].map((time) => {
    const ageMs = parseDuration(time ?? "");
    return ageMs === undefined ? time : now - ageMs;
  });
  const id = ids.length > 0 ? ids : undefined;
  const result = v.safeParse(filterSchema, {
    id,
    flow,
    state,
    type,
    tenant,
    destination,
    senderId,
    text,
    since,
    until,
  });
  if (result.success) return result.output;
  const [{ path, message }] = result.issues;
  const key = String(path![0].key);
  throw new UsageError(`${key === "id" ? "ID" : `--${key.replace("Id", "-id")}`}: ${message}`);
}

export function parseFlag<Output>(
  flag: string,
  schema: v.GenericSchema<string, Output>,
  given: string,
): Output {
  const result = v.safeParse(schema, given);
  if (!result.success) throw new UsageError(`${flag}: ${result.issues[0].message}`);
  return result.output;
}

/** A misspelt flow would otherwise look like one with nothing wrong. A removed one may still have events. */
export async function checkFlowNames({ ledger, flows }: Reader, filter: Filter): Promise<void> {
  if (!flows || !filter.flow?.some((name) => !flows.has(name))) return;
  const stored = (await distinctRoutes(ledger.db)).map((route) => route.split(" ")[0]!);
  const known = [...new Set([...flows.keys(), ...stored])];
  const strange = filter.flow.find((name) => !known.includes(name));
  if (strange !== undefined) {
    throw new UsageError(`There is no flow "${strange}". ${suggest(strange, known)}`);
  }
}

/** For commands that deliver nothing, and so must work while the flows are missing or broken. */
export function withReader<T>(work: (reader: Reader, engine: Engine) => Promise<T>): Promise<T> {
  return withLedger(async (ledger, settings) => {
    const brokers = createBrokers(settings);
    const { flows, problems } = await readFlows(settings.HOOKJET_FLOWS, settings.env, brokers);
    const complete = problems.every(({ severity }) => severity !== "error");
    return await work({ ledger, flows: complete ? flows : undefined }, new Engine(ledger, brokers, flows));
  });
}
