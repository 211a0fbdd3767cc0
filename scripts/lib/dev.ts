import { join, relative, resolve } from "node:path";
import process from "node:process";
import { mustRun, signalIfThere } from "../../tests/support/child.ts";
import { eventually } from "../../tests/support/eventually.ts";
import { HOOKJET, request } from "../../tests/support/gateway.ts";
import { type NatsServer, startNats } from "../../tests/support/nats.ts";
import { freePort, isFree } from "../../tests/support/ports.ts";
import { startPostgres } from "../../tests/support/postgres.ts";
import { ROOT, sweepLater } from "../../tests/support/scratch.ts";
import { postgresFolder, secrets, writeEnvFile } from "./dev_data.ts";

const FLOWS = join(ROOT, "flows");

function address(variable: string, usualPort: number): string {
  return process.env[variable] ?? `127.0.0.1:${isFree(usualPort) ? usualPort : freePort()}`;
}

async function showTestEvent(env: Record<string, string>, nats: NatsServer): Promise<void> {
  await eventually(async () => (await request(`http://${env.HOOKJET_LISTEN}/readyz`)).status === 200);
  const sent = await mustRun([HOOKJET, "send", "orders"], { env: { ...env, HOOKJET_ENV_FILE: "/dev/null" } });
  const message = await (await nats.manager()).streams.getMessage("WEBHOOKS", {
    last_by_subj: "webhooks.orders",
  });
  if (!message) throw new Error("The stream WEBHOOKS has no message on webhooks.orders");

  const indent = (text: string): string => text.trimEnd().replace(/^(?=.)/gm, "  ");
  const headers = [...message.header].map(([name, values]) => `${name}: ${values.join(", ")}`);
  console.log(`\nSent a signed test event to http://${env.HOOKJET_LISTEN}/hooks/orders\n\n${indent(sent)}`);
  console.log(`\nRead back from the stream WEBHOOKS, sequence ${message.seq}, subject ${message.subject}\n`);
  console.log(indent([...headers, "", message.string()].join("\n")));
}

function showNextSteps(envFile: string, nats: NatsServer): void {
  const hookjet = relative(Deno.cwd(), HOOKJET).replace(/^[^/]+$/, "./$&");
  console.log(`
NATS is at ${nats.url}. In another terminal, try:

  export HOOKJET_ENV_FILE=${envFile}
  ${hookjet} send orders
  ${hookjet} events

Ctrl-C stops everything.
`);
}

async function main(data: string): Promise<number> {
  const envFile = join(data, "hookjet.env");
  Deno.mkdirSync(data, { recursive: true });
  await using postgres = await startPostgres({ durable: true, folder: await postgresFolder(data) });
  await using nats = await startNats({ store: join(data, "nats") });
  const env = {
    DATABASE_URL: postgres.url(),
    NATS_URL: nats.url,
    HOOKJET_FLOWS: FLOWS,
    HOOKJET_LISTEN: address("HOOKJET_LISTEN", 8080),
    HOOKJET_ADMIN_LISTEN: address("HOOKJET_ADMIN_LISTEN", 8081),
    ...secrets(FLOWS, envFile),
  };
  writeEnvFile(envFile, env);

  // Detached, so that Ctrl-C reaches only this process, which lets hookjet drain before its servers stop.
  const serve = new Deno.Command(HOOKJET, {
    args: ["serve"],
    env: { ...env, HOOKJET_ENV_FILE: "/dev/null" },
    stdin: "null",
    detached: true,
  }).spawn();
  const exited = serve.status.finally(sweepLater(serve.pid, "SIGKILL"));
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    Deno.addSignalListener(signal, () => signalIfThere(serve.pid, "SIGTERM"));
  }

  await Promise.race([exited, showTestEvent(env, nats).then(() => showNextSteps(envFile, nats))]);
  const { code } = await exited;
  await Promise.all([nats.stop(), postgres.stop()]);
  return code;
}

Deno.exit(await main(resolve(Deno.args[0]!)));
