// What scripts/dev keeps between runs: the servers' data and an environment file.
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { parseEnv } from "node:util";
import { parseDocument, visit } from "yaml";
import { run, SERVER_USER } from "../../tests/support/child.ts";

/** Under root, Postgres runs as nobody, who cannot enter a checkout in /root. Then the folder is a link. */
export async function postgresFolder(data: string): Promise<string> {
  const folder = join(data, "postgres");
  if (!existsSync(folder)) {
    rmSync(folder, { force: true });
    if ((await run(["test", "-x", data], { user: SERVER_USER })).code === 0) {
      Deno.mkdirSync(folder);
    } else {
      const elsewhere = Deno.makeTempDirSync({ dir: "/var/tmp", prefix: "hookjet-dev-" });
      Deno.symlinkSync(elsewhere, folder);
      console.error(`Postgres runs as nobody, who cannot reach ${data}, so its data is in ${elsewhere}`);
    }
  }
  return Deno.realPathSync(folder);
}

/** A value for each variable that a flow names as a secret: the caller's, else the last run's, else a new one. */
export function secrets(flows: string, envFile: string): Record<string, string> {
  const earlier = existsSync(envFile) ? parseEnv(Deno.readTextFileSync(envFile)) : {};
  // Standard Webhooks needs this form, and the other schemes take any text.
  const fresh = (): string => `whsec_${randomBytes(24).toString("base64")}`;
  const names = readdirSync(flows).filter((file) => /^[^.].*\.ya?ml$/.test(file))
    .flatMap((file) => secretVariables(Deno.readTextFileSync(join(flows, file))));
  return Object.fromEntries(names.map((name) => [name, process.env[name] ?? earlier[name] ?? fresh()]));
}

function secretVariables(yaml: string): string[] {
  const names: string[] = [];
  visit(parseDocument(yaml), {
    Pair(_position, { key, value }, ancestors): void {
      const inSecret = ancestors.some((node) => "key" in node && String(node.key) === "secret");
      if (inSecret && String(key) === "env") names.push(String(value));
    },
  });
  return names;
}

export function writeEnvFile(path: string, env: Record<string, string>): void {
  const lines = Object.entries(env).map(([name, value]) => `${name}="${value}"\n`);
  Deno.writeTextFileSync(path, lines.join(""), { mode: 0o600 });
}
