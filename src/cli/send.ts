import { randomUUID } from "node:crypto";
import process from "node:process";
import { buffer } from "node:stream/consumers";
import { readFile } from "node:fs/promises";
import type { Command } from "commander";
import { createBrokers, loadFlows } from "../config/flows.ts";
import { loadSettings, type Settings } from "../config/settings.ts";
import { REPLY_TIMEOUT_MS } from "../core/limits.ts";
import { formatAddress } from "../core/runtime.ts";
import { errorText, printable } from "../core/text.ts";
import { flowNamed } from "./context.ts";
import { examples, Exit, print, printJson, say, UsageError } from "./output.ts";

interface Options {
  id?: string;
  type?: string;
  attempt?: string;
  body?: string;
  url?: string;
  json?: boolean;
}

export function sendCommand(program: Command): void {
  program.command("send")
    .description("sign and post a test event, as the flow's provider would")
    .argument("<flow>")
    .option("--id <id>", "the sender's event id (default: a new one)")
    .option("--type <type>", "the event type")
    .option("--attempt <number>", "Hookdeck's attempt number")
    .option("--body <file>", "send this file's bytes, or - for standard input (default: a sample)")
    .option("--url <origin>", "where hookjet listens (default: from HOOKJET_LISTEN)")
    .option("--json", "print the status and the reply as JSON")
    .addHelpText("after", examples("hookjet send orders", "hookjet send stripe --body invoice.json"))
    .action(send);
}

async function send(name: string, options: Options): Promise<void> {
  const settings = loadSettings();
  const flow = flowNamed((await loadFlows(settings, createBrokers(settings))).flows, name);
  const origin = options.url ?? localOrigin(settings);
  if (!/^https?:\/\//.test(origin) || !URL.canParse(origin)) {
    throw new UsageError("--url takes a URL such as http://127.0.0.1:8080");
  }
  if (options.attempt !== undefined && !/^\d+$/.test(options.attempt)) {
    throw new UsageError("--attempt takes a whole number");
  }

  const id = options.id ?? `test_${randomUUID()}`;
  const given = options.body === undefined
    ? undefined
    : await (options.body === "-" ? buffer(process.stdin) : readFile(options.body));
  const { url, headers, body } = flow.sender.sign({
    url: new URL(flow.path || "/", origin).href,
    id,
    type: options.type,
    attempt: options.attempt === undefined ? undefined : Number(options.attempt),
    body: given && new Uint8Array(given),
  });

  const signal = AbortSignal.timeout(2 * REPLY_TIMEOUT_MS);
  const response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" }).catch(
    (error) => {
      throw new Error(
        `Cannot reach ${origin}: ${errorText(error.cause ?? error)}. Is \`hookjet serve\` running?`,
      );
    },
  );
  const reply = await response.text();
  if (!response.ok) process.exitCode = Exit.failure;
  if (options.json) return printJson({ senderId: id, status: response.status, reply: asJson(reply) });
  say(`Sent an event to ${flow.name} as ${flow.sender.provider}. It answered ${response.status}.`);
  if (reply) print(printable(reply));
}

function localOrigin({ HOOKJET_LISTEN: { hostname, port }, HOOKJET_TLS_CERT }: Settings): string {
  const host = hostname === "0.0.0.0" ? "127.0.0.1" : hostname === "::" ? "::1" : hostname;
  return `${HOOKJET_TLS_CERT ? "https" : "http"}://${formatAddress({ hostname: host, port })}`;
}

/** A flow's own reply need not be JSON. */
function asJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
