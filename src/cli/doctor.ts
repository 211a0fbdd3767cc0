import process from "node:process";
import type { Command } from "commander";
import { loadSettings } from "../config/settings.ts";
import { setLogLevel } from "../core/log.ts";
import { printable } from "../core/text.ts";
import type { Check } from "../recovery/doctor/check.ts";
import { HOOKDECK_API } from "../recovery/doctor/hookdeck.ts";
import { diagnose } from "../recovery/doctor/mod.ts";
import { count, examples, Exit, print, printJson, say, UsageError } from "./output.ts";

const MARKS: Record<Check["status"], string> = { ok: "ok  ", warning: "WARN", failure: "FAIL" };

interface Options {
  hookdeckConnection?: string[];
  hookdeckUrl: string;
  strict?: boolean;
  json?: boolean;
}

export function doctorCommand(program: Command): void {
  program.command("doctor")
    .description(
      "check Postgres, NATS, streams and secrets, and give the fix for each fault; changes nothing",
    )
    .option(
      "--hookdeck-connection <ids...>",
      "also check these connections' retry rules; needs HOOKDECK_API_KEY",
    )
    .option("--hookdeck-url <url>", "the base of Hookdeck's API", HOOKDECK_API)
    .option("--strict", "exit 1 on a warning too")
    .option("--json", "print the checks and the retry rule as JSON")
    .addHelpText(
      "after",
      examples("hookjet doctor", "HOOKDECK_API_KEY=… hookjet doctor --hookdeck-connection web_123"),
    )
    .action(doctor);
}

async function doctor({ hookdeckConnection = [], hookdeckUrl, strict, json }: Options): Promise<void> {
  if (!/^https?:\/\//.test(hookdeckUrl) || !URL.canParse(hookdeckUrl)) {
    throw new UsageError(`--hookdeck-url takes a URL such as ${HOOKDECK_API}`);
  }
  setLogLevel("error");
  const { checks, retryRule } = await diagnose(loadSettings(), {
    baseUrl: hookdeckUrl,
    connections: hookdeckConnection,
  });
  const failures = checks.filter(({ status }) => status === "failure").length;
  const warnings = checks.filter(({ status }) => status === "warning").length;
  const ok = failures === 0 && !(strict && warnings > 0);
  if (!ok) process.exitCode = Exit.failure;
  if (json) return printJson({ ok, checks, retryRule });

  const width = Math.max(...checks.map(({ name }) => name.length));
  for (const { status, name, message, fix } of checks) {
    print(printable(`${MARKS[status]}  ${name.padEnd(width)}  ${message}`));
    if (fix) print(printable(`${" ".repeat(width + 8)}Fix: ${fix}`));
  }
  if (retryRule) print(`\nA Hookdeck connection needs this retry rule:\n${JSON.stringify(retryRule)}`);
  say(`\n${count(failures, "failure")}, ${count(warnings, "warning")}.`);
}
