import { existsSync } from "node:fs";
import process from "node:process";
import { parseEnv } from "node:util";
import * as v from "valibot";
import { durationSchema, positiveDurationSchema } from "../core/duration.ts";
import { readText } from "../core/files.ts";
import { LOG_LEVELS } from "../core/log.ts";
import type { Address } from "../core/runtime.ts";
import type { Environment } from "../core/secret.ts";
import { errorText } from "../core/text.ts";

const DEFAULT_ENV_FILE = "/etc/hookjet/hookjet.env";

/** A fault in settings or flows. Its message is complete, one problem to a line. */
export class ConfigError extends Error {
  override name = "ConfigError";
}

const ADDRESS = /^(?:\[([\da-fA-F:.]+)\]|([\w.-]*)):(\d{1,5})$/;
const ADDRESS_HINT = "expected HOST:PORT, such as 127.0.0.1:8080";

const address = v.pipe(
  v.string(),
  v.regex(ADDRESS, ADDRESS_HINT),
  v.transform((text: string): Address => {
    const [, v6, host, port] = ADDRESS.exec(text)!;
    return { hostname: v6 ?? (host || "0.0.0.0"), port: Number(port) };
  }),
  v.check(({ port }: Address): boolean => port <= 65535, ADDRESS_HINT),
);

const flag = v.pipe(
  v.string(),
  v.toLowerCase(),
  v.picklist(["true", "false"], "expected true or false"),
  v.transform((text: "true" | "false"): boolean => text === "true"),
);

function whole(max: number): v.GenericSchema<string, number> {
  const hint = `expected a whole number from 1 to ${max}`;
  return v.pipe(v.string(), v.digits(hint), v.transform(Number), v.minValue(1, hint), v.maxValue(max, hint));
}

// No message quotes a value, since these URLs hold passwords.
const natsUrls = v.pipe(
  v.string(),
  v.transform((text: string): string[] =>
    text.split(",").map((url) => url.trim().replace(/^(?!\w+:\/\/)/, "nats://"))
  ),
  v.everyItem(
    (url: string): boolean => /^(nats|tls):\/\/./.test(url) && URL.canParse(url),
    "expected nats://HOST:PORT or tls://HOST:PORT, several joined by commas",
  ),
  v.transform((urls: string[]): URL[] => urls.map((url) => new URL(url))),
);

const file = v.optional(
  v.pipe(
    v.string(),
    v.check((path: string): boolean => existsSync(path), ({ input }) => `there is no file ${input}`),
  ),
);

const variables = v.object({
  DATABASE_URL: v.optional(
    v.pipe(
      v.string(),
      v.regex(/^postgres(ql)?:\/\//, "expected postgres://USER:PASSWORD@HOST:PORT/DATABASE"),
    ),
  ),
  NATS_URL: v.optional(natsUrls, "nats://127.0.0.1:4222"),
  NATS_CREDS: file,
  NATS_NKEY: file,
  NATS_CA: file,
  NATS_CERT: file,
  NATS_KEY: file,
  HOOKJET_FLOWS: v.optional(v.string(), "./flows"),
  HOOKJET_LISTEN: v.optional(address, "127.0.0.1:8080"),
  HOOKJET_ADMIN_LISTEN: v.optional(address, "127.0.0.1:8081"),
  HOOKJET_TLS_CERT: file,
  HOOKJET_TLS_KEY: file,
  HOOKJET_MAX_CONCURRENT: v.optional(whole(100_000), "512"),
  HOOKJET_BUSY_RETRY_AFTER_SECONDS: v.optional(whole(3600), "10"),
  HOOKJET_ALLOW_RETRY_CANCEL: v.optional(flag, "false"),
  HOOKJET_RETRY_LOOP: v.optional(flag, "true"),
  HOOKJET_DRAIN_DELAY: v.optional(durationSchema, "0s"),
  HOOKJET_KEEP_BODIES: v.optional(positiveDurationSchema, "7d"),
  HOOKJET_KEEP_KEYS: v.optional(positiveDurationSchema, "30d"),
  HOOKJET_LOG_LEVEL: v.optional(v.picklist(LOG_LEVELS, `expected ${LOG_LEVELS.join(", ")}`), "info"),
});

export const SETTING_NAMES: readonly string[] = [...Object.keys(variables.entries), "HOOKJET_ENV_FILE"];

/** Each setting under its variable's name, with durations in milliseconds, and the environment for secrets. */
export type Settings = v.InferOutput<typeof variables> & { env: Environment };

/** Reads the environment file, then the environment, which wins. Throws a ConfigError that lists every fault. */
export function loadSettings(): Settings {
  const given = [readEnvFile(), process.env].flatMap((source) => Object.entries(source));
  const env: Environment = Object.fromEntries(given.filter(([, value]) => value));
  const result = v.safeParse(variables, env, { abortPipeEarly: true });
  const faults = result.issues?.map((issue) => `${issue.path![0].key}: ${issue.message}`) ?? [];
  if (!env.HOOKJET_TLS_CERT !== !env.HOOKJET_TLS_KEY) {
    faults.push("Set both HOOKJET_TLS_CERT and HOOKJET_TLS_KEY.");
  }
  if (!env.NATS_CERT !== !env.NATS_KEY) faults.push("Set both NATS_CERT and NATS_KEY.");
  if (!result.success || faults.length > 0) throw new ConfigError(faults.join("\n"));
  return { ...result.output, env };
}

export function databaseUrl({ DATABASE_URL }: Settings): string {
  if (DATABASE_URL) return DATABASE_URL;
  throw new ConfigError(
    `DATABASE_URL is not set. Set it to postgres://USER:PASSWORD@HOST/DATABASE, here or in ${DEFAULT_ENV_FILE}.`,
  );
}

function readEnvFile(): Environment {
  const named = process.env.HOOKJET_ENV_FILE;
  const path = named || DEFAULT_ENV_FILE;
  try {
    return parseEnv(readText(path));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" && !named) return {};
    const fix = code === "EACCES"
      ? " Join the hookjet group, or set HOOKJET_ENV_FILE=/dev/null to do without it."
      : "";
    throw new ConfigError(`Cannot read the environment file ${path}: ${errorText(error)}.${fix}`);
  }
}
