import assert from "node:assert/strict";
import { join } from "node:path";
import process from "node:process";
import { parseEnv } from "node:util";
import { Child, freePort, HOOKJET, isFree, mustRun, ROOT, tempFolder } from "../support/mod.ts";

Deno.test("scripts/dev shows a test event in the stream, stops on Ctrl-C and keeps its data", async () => {
  const data = tempFolder();
  const envFile = join(data, "hookjet.env");
  const secrets = new Set();

  for (const sequence of [1, 2]) {
    const env = {
      HOOKJET_LISTEN: `127.0.0.1:${freePort()}`,
      HOOKJET_ADMIN_LISTEN: `127.0.0.1:${freePort()}`,
      HOOKJET_PG_BIN: process.env.HOOKJET_PG_BIN,
      HOOKJET_BIN: HOOKJET,
    };
    await using dev = new Child([join(ROOT, "scripts/dev"), data], { env });
    await dev.until(() => dev.stdout.includes("Ctrl-C"));
    assert.match(dev.stdout, new RegExp(`stream WEBHOOKS, sequence ${sequence}\\b`));
    const [, id] = dev.stdout.match(/ce-id: (\S+)/);
    assert.match(await mustRun([HOOKJET, "show", id], { env: { HOOKJET_ENV_FILE: envFile } }), /delivered/);

    dev.signal("SIGINT");
    assert.equal((await dev.result()).code, 0);
    const settings = parseEnv(Deno.readTextFileSync(envFile));
    for (const url of [settings.DATABASE_URL, settings.NATS_URL, `http://${settings.HOOKJET_LISTEN}`]) {
      assert.ok(isFree(Number(new URL(url).port)), `something still listens at ${url}`);
    }
    secrets.add(settings.HOOKDECK_SIGNING_SECRET);
  }
  assert.equal(secrets.size, 1);
});
