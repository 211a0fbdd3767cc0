import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Command } from "commander";
import { Document, visit } from "yaml";
import { NAME, NAME_RULE } from "../config/flow_schema.ts";
import { loadSettings } from "../config/settings.ts";
import type { SecretRef } from "../core/secret.ts";
import { errorText, suggest } from "../core/text.ts";
import { providerGuide, type ProviderName, PROVIDERS } from "../senders/mod.ts";
import { examples, printJson, say, UsageError } from "./output.ts";

interface Options {
  name?: string;
  url?: string;
  secretFile?: string;
  json?: boolean;
}

const STAND_IN_ORIGIN = "https://hooks.example.com";

export function initCommand(program: Command): void {
  program.command("init")
    .description("write a flow for a provider, and say what to enter in its dashboard")
    .argument("<provider>", PROVIDERS.join(", "))
    .option("--name <name>", "the flow's name (default: the provider's)")
    .option("--url <origin>", "where the provider reaches hookjet")
    .option("--secret-file <file>", "have the flow read its secret from this file (default: from a variable)")
    .option("--json", "print the file, the URL and the steps as JSON")
    .addHelpText(
      "after",
      examples("hookjet init stripe", `hookjet init hookdeck --name orders --url ${STAND_IN_ORIGIN}`),
    )
    .action(init);
}

function init(given: string, options: Options): void {
  const provider = PROVIDERS.find((known) => known === given);
  if (!provider) throw new UsageError(`There is no provider "${given}". ${suggest(given, PROVIDERS)}`);
  const { name = provider, url: origin = STAND_IN_ORIGIN } = options;
  if (!NAME.test(name)) throw new UsageError(`--name takes ${NAME_RULE}`);
  if (!/^https?:\/\/[^\s?#]+$/.test(origin) || !URL.canParse(origin)) {
    throw new UsageError(`--url takes a URL such as ${STAND_IN_ORIGIN}`);
  }
  if (provider === "none" && options.secretFile) throw new UsageError("The provider none has no secret");

  const url = `${origin.replace(/\/+$/, "")}/hooks/${name}`;
  const source = sourceOf(provider, url, secretOf(provider, name, options.secretFile));
  const file = writeNew(loadSettings().HOOKJET_FLOWS, name, flowText(name, source));
  const notes = notesOn(source, options.url !== undefined);
  const steps = providerGuide(provider).dashboard;
  if (options.json) return printJson({ flow: name, file, url, notes, steps });
  say([`Wrote ${file}. This flow's URL is ${url}`, ...notes, ""].join("\n"));
  steps.forEach((step, index) => say(`${index + 1}. ${step}`));
}

interface Source {
  provider: ProviderName;
  secret?: SecretRef;
  verify_token?: SecretRef;
  public_url?: string;
}

function sourceOf(provider: ProviderName, url: string, secret: SecretRef | undefined): Source {
  const { source } = providerGuide(provider);
  return { provider, secret, ...source, ..."public_url" in source && { public_url: url } };
}

function secretOf(provider: ProviderName, name: string, file: string | undefined): SecretRef | undefined {
  if (provider === "none") return undefined;
  if (file) return { file: resolve(file) };
  // Hookdeck has one secret for a whole project, so its flows share the variable.
  if (provider === "hookdeck") return { env: "HOOKDECK_SIGNING_SECRET" };
  return { env: `${name.toUpperCase().replaceAll("-", "_").replace(/^\d/, "_$&")}_SECRET` };
}

function flowText(name: string, source: Source): string {
  const jetstream = { stream: "WEBHOOKS", subject: `webhooks.${name}`, create: true };
  const document = new Document({ source, deliver: [{ name: "bus", jetstream }] });
  // The innermost maps go on one line, as in the manual.
  visit(document, {
    Map(_key, map, path): void {
      map.flow = path.length > 4;
    },
  });
  return document.toString({ lineWidth: 0 });
}

function notesOn(source: Source, knowsOrigin: boolean): string[] {
  const reads = (what: string, ref: SecretRef | undefined): string | undefined =>
    ref && `It reads the ${what} from the ${"file" in ref ? "file" : "variable"} ${Object.values(ref)[0]}.`;
  return [
    !knowsOrigin &&
    `Put your own address in place of ${STAND_IN_ORIGIN}${
      source.public_url ? ", also in source.public_url" : ""
    }.`,
    reads(providerGuide(source.provider).secretLabel, source.secret),
    reads("verify token", source.verify_token),
    "If hookjet is running, reload it with SIGHUP or `systemctl reload hookjet`.",
  ].filter((note) => typeof note === "string");
}

function writeNew(folder: string, name: string, text: string): string {
  const file = join(folder, `${name}.yaml`);
  const taken = [file, join(folder, `${name}.yml`)].find((path) => existsSync(path));
  if (taken) throw new Error(`${taken} exists already, and stays as it is. Choose another name with --name.`);
  try {
    mkdirSync(folder, { recursive: true });
    writeFileSync(file, text, { flag: "wx" });
  } catch (error) {
    throw new Error(
      `Cannot write ${file}: ${
        errorText(error)
      }. Set HOOKJET_FLOWS to a folder that you can write to, or use sudo.`,
    );
  }
  return file;
}
