import process from "node:process";
import type { Command } from "commander";
import { flowSchema } from "../config/flow_schema.ts";
import { createBrokers, readFlows } from "../config/flows.ts";
import { formatProblem, type Problem } from "../config/problems.ts";
import { loadSettings, SETTING_NAMES, type Settings } from "../config/settings.ts";
import { suggest } from "../core/text.ts";
import { count, examples, Exit, print, printJson, say } from "./output.ts";

interface Options {
  strict?: boolean;
  json?: boolean;
  printSchema?: boolean;
}

export function validateCommand(program: Command): void {
  program.command("validate")
    .description("check flows and settings, without connecting to anything")
    .argument("[paths...]", "flow files or folders (default: HOOKJET_FLOWS)")
    .option("--strict", "fail on a warning that the flow has not listed in accept_warnings")
    .option("--json", "print the flows and problems as JSON")
    .option("--print-schema", "print the JSON Schema of flow files, for editors")
    .addHelpText("after", examples("hookjet validate --strict", "hookjet validate flows/orders.yaml"))
    .action((paths: string[], options: Options) =>
      options.printSchema ? printSchema() : validate(paths, options)
    );
}

async function printSchema(): Promise<void> {
  const { toJsonSchema } = await import("@valibot/to-json-schema");
  const schema = toJsonSchema(flowSchema, { errorMode: "ignore", typeMode: "input" });
  print(JSON.stringify({ title: "hookjet flow", ...schema }, null, 2));
}

async function validate(paths: string[], { strict, json }: Options): Promise<void> {
  const settings = loadSettings();
  const brokers = createBrokers(settings);
  const locations = paths.length > 0 ? paths : [settings.HOOKJET_FLOWS];
  const results = await Promise.all(locations.map((path) => readFlows(path, settings.env, brokers)));
  const flows = results.flatMap(({ flows }) => [...flows.values()]);
  const problems = [...results.flatMap(({ problems }) => problems), ...settingNotes(settings)];

  const errors = problems.filter(({ severity }) => severity === "error").length;
  const warnings = problems.filter(({ severity }) => severity === "warning").length;
  const ok = errors === 0 && !(strict && warnings > 0);
  if (!ok) process.exitCode = Exit.failure;
  if (json) return printJson({ ok, flows: flows.map(({ name, path }) => ({ name, path })), problems });
  for (const problem of problems) say(formatProblem(problem));
  say(`${count(flows.length, "valid flow")}, ${count(errors, "error")}, ${count(warnings, "warning")}.`);
}

function settingNotes({ env, DATABASE_URL }: Settings): Problem[] {
  const messages = Object.keys(env).filter((name) =>
    name.startsWith("HOOKJET_") && !SETTING_NAMES.includes(name)
  )
    .map((name) => [name, suggest(name, SETTING_NAMES)] as const).filter(([, hint]) => hint.startsWith("Did"))
    .map(([name, hint]) => `${name} is not a setting. ${hint}`);
  if (!DATABASE_URL) messages.push("DATABASE_URL is not set here, and `serve` needs it");
  return messages.map((message) => ({ file: "settings", severity: "note", message }));
}
