import { Buffer } from "node:buffer";
import process from "node:process";
import { type Command, Option } from "commander";
import type { ActionKind } from "../core/action.ts";
import type { Receipt, SenderAttempt } from "../core/event.ts";
import { isSuccess } from "../core/outcomes.ts";
import { formatBytes, printable } from "../core/text.ts";
import { type DeliveryView, type EventStory, type Operator, readPayload, stories } from "../recovery/mod.ts";
import { operatorOf } from "./acting.ts";
import { withReader } from "./filters.ts";
import { aligned, spanText, stateText, styled, timeText } from "./layout.ts";
import { count, examples, print, printJson, say } from "./output.ts";

const DEEDS: Record<ActionKind, string> = {
  replay: "replayed",
  replay_again: "repeated",
  resolve: "resolved",
  dismiss: "dismissed",
  erase: "erased",
  repair: "repaired",
  read_payload: "read the payload of",
};

interface Flags {
  flow?: string;
  body?: boolean;
  headers?: boolean;
  actor?: string;
  json?: boolean;
}

export function showCommand(program: Command): void {
  program.command("show")
    .description("tell one event's whole story")
    .argument("<id>", "hookjet's id or the sender's")
    .option("--flow <name>", "where several flows have this sender's id")
    .addOption(
      new Option("--body", "print the exact bytes instead; the read is recorded").conflicts([
        "json",
        "headers",
      ]),
    )
    .option("--headers", "print the stored headers instead; the read is recorded")
    .option("--actor <name>", "who is recorded as reading (default: your login name)")
    .option("--json", "print it as one JSON object")
    .addHelpText(
      "after",
      examples("hookjet show evt_1NG8Du2eZvKYlo2C", "hookjet show evt_1NG8Du2eZvKYlo2C --body | jq ."),
    )
    .action(show);
}

function show(id: string, flags: Flags): Promise<void> {
  const operator: Operator = {
    ...operatorOf(flags),
    flows: flags.flow === undefined ? undefined : [flags.flow],
  };
  return withReader(async (reader) => {
    if (flags.body) return printBody((await readPayload(reader, operator, id)).body);
    if (flags.headers) {
      const { headers } = await readPayload(reader, operator, id);
      if (flags.json) return printJson(headers);
      return Object.entries(headers).forEach(([name, value]) => print(printable(`${name}: ${value}`)));
    }
    const found = await stories(reader, operator, id);
    if (found.length > 1) say(`${count(found.length, "event")} have this id.`);
    if (flags.json) found.forEach(printJson);
    else print(found.map((story) => layOut(story).join("\n")).join("\n\n"));
  });
}

/** A terminal would obey escapes in the body, so it gets them spelled out. A pipe or file gets the bytes. */
function printBody(body: Uint8Array): void {
  if (process.stdout.isTTY) print(Buffer.from(body).toString().replace(/[^\n\t]+/g, printable));
  else process.stdout.write(body);
}

function layOut(story: EventStory): string[] {
  const section = (title: string, lines: string[]): string[] =>
    lines.length === 0 ? [] : ["", styled("bold", title), ...lines.map((line) => `  ${line}`)];
  return [
    `${styled("bold", story.senderId)}  ${stateText(story.state)}`,
    ...aligned(facts(story)).map((line) => `  ${line}`),
    ...section("Destinations", aligned(story.deliveries.map((delivery) => deliveryRow(story, delivery)))),
    ...section("Timeline", aligned(timeline(story))),
    ...section("Next", nextSteps(story)),
  ];
}

function facts(story: EventStory): string[][] {
  const { id, flow, flowGone, type, tenant, receivedAt, sizeBytes, bodyKept, round, rejection, state } =
    story;
  return Object.entries({
    id,
    flow: flowGone ? `${flow} (gone: it is no longer among the flows)` : flow,
    type,
    tenant,
    received: `${timeText(receivedAt)}, ${spanText(Date.now() - receivedAt)} ago`,
    body: `${formatBytes(sizeBytes)}, ${bodyKept ? "kept" : state === "erased" ? "erased" : "not kept"}`,
    round: round > 1 ? String(round) : undefined,
    [state === "rejected" ? "rejected" : "was rejected"]: rejection &&
      `${rejection.cause}: ${rejection.message}`,
  }).flatMap(([label, value]) => value === undefined ? [] : [[styled("dim", label), printable(value)]]);
}

function deliveryRow({ flowGone }: EventStory, delivery: DeliveryView): string[] {
  const { name, state, tries, receipt, nextTryAt, errors, gone } = delivery;
  const waitMs = (nextTryAt ?? 0) - Date.now();
  const details = [
    gone && !flowGone && "gone: it is no longer in the flow",
    receipt && receiptText(receipt),
    !gone && nextTryAt !== undefined && (waitMs > 0 ? `next try in ${spanText(waitMs)}` : "next try is due"),
    state !== "delivered" && errors?.at(-1)?.message,
  ];
  return [
    name,
    stateText(state),
    `${tries} ${tries === 1 ? "try" : "tries"}`,
    printable(details.filter(Boolean).join("; ")),
  ];
}

function receiptText({ stream, seq, status }: Receipt): string {
  return stream ? `stream ${stream}, sequence ${seq}` : status ? `HTTP ${status}` : "acknowledged";
}

function attemptText({ number, manual, outcome, status }: SenderAttempt): string {
  const attempt = `${manual ? "manual " : ""}${number === undefined ? "request" : `attempt ${number}`}`;
  if (status === undefined) return `${attempt}, no reply recorded`;
  return `${attempt}, answered ${styled(isSuccess(status) ? "green" : "red", `${status} ${outcome}`)}`;
}

function timeline({ attempts, deliveries, actions }: EventStory): string[][] {
  const entries: [at: number, who: string, what: string][] = [];
  for (const attempt of attempts) entries.push([attempt.at, "sender", attemptText(attempt)]);
  for (const { at, actor, kind, destinations, note } of actions) {
    const deed = `${DEEDS[kind]} ${destinations.join(", ") || "the event"}${note ? `: ${note}` : ""}`;
    entries.push([at, styled("bold", actor), printable(deed)]);
  }
  for (const { name, state, errors = [], earlier = [], receipt, round, messageId } of deliveries) {
    for (const { at, message } of errors) entries.push([at, name, styled("red", message)]);
    for (const one of receipt ? [...earlier, { ...receipt, round, messageId }] : earlier) {
      const dead = one.messageId === messageId
        ? state === "dead_lettered"
        : /:\d+:dead\b/.test(one.messageId);
      const what = `${dead ? "dead letter " : ""}confirmed${one.round > 1 ? ` in round ${one.round}` : ""}`;
      entries.push([one.at, name, `${styled("green", what)}: ${printable(receiptText(one))}`]);
    }
  }
  return entries.sort(([a], [b]) => a - b).map((
    [at, who, what],
  ) => [styled("dim", timeText(at, "milliseconds")), who, what]);
}

function nextSteps({ id, state, bodyKept, flowGone, deliveries, rejection }: EventStory): string[] {
  const stranded = flowGone || deliveries.some(({ gone, receipt }) => gone && !receipt);
  const dismiss = [`hookjet dismiss ${id}`, "if it is not wanted"];
  const steps = [];
  if (state === "unknown") steps.push([`hookjet resolve ${id} --note "…"`, "if it arrived"]);
  if (bodyKept && !stranded) {
    if (state === "unknown") steps.push([`hookjet replay ${id} --accept-duplicate-risk`, "if it did not"]);
    if (state === "failed") steps.push([`hookjet replay ${id}`, "once the cause is fixed"]);
    if (state === "rejected") {
      const when = rejection?.cause === "key_conflict"
        ? "if it is an event of its own"
        : "once the flow accepts it";
      steps.push([`hookjet replay ${id}`, when]);
    }
  }
  const waits = state === "retrying" || state === "queued";
  if (state === "failed" || state === "rejected" || (stranded && waits)) steps.push(dismiss);
  return aligned(steps.map(([command, when]) => [command!, styled("dim", `# ${when}`)]));
}
