import assert from "node:assert/strict";
import { join } from "node:path";
import {
  assertReply,
  createGateway,
  HOOKJET,
  ORDERS_FLOW,
  ROOT,
  run,
  tempFolder,
  writeFile,
} from "../support/mod.ts";

function validate(content, env = {}) {
  const cwd = tempFolder({ "hookjet.env": content, "flows/orders.yaml": ORDERS_FLOW });
  return run([HOOKJET, "validate"], { cwd, env: { HOOKJET_ENV_FILE: "hookjet.env", ...env } });
}

Deno.test("the service and a command in another folder need only the file, with a BOM, CRLF, quotes and export", async () => {
  await using gateway = await createGateway({
    env: { DATABASE_URL: undefined, NATS_URL: undefined, HOOKDECK_SIGNING_SECRET: undefined },
  });
  const secret = "a #b $c=d";
  const HOOKJET_ENV_FILE = gateway.env.HOOKJET_ENV_FILE = writeFile(
    join(gateway.folder, "hookjet.env"),
    [
      `\ufeffDATABASE_URL=${gateway.database.url}`,
      "# A comment, and an empty line.",
      "",
      `export NATS_URL="${gateway.nats.url}"`,
      `HOOKDECK_SIGNING_SECRET='${secret}'`,
      `HOOKJET_FLOWS=${gateway.folder}/flows # absolute`,
      "HOOKJET_MAX_CONCURRENT=",
      "HOOKJET_RETRY_LOOP=false",
    ].join("\r\n") + "\r\n",
  );
  await gateway.start();
  assertReply(await gateway.deliver({ id: "evt_1", secret }), 200, "dispatched");

  const { code, stderr } = await run([HOOKJET, "replay", "evt_1", "--again", "--yes"], {
    env: { HOOKJET_ENV_FILE },
  });
  assert.equal(code, 0, stderr);
  assert.equal((await gateway.nats.messages()).length, 2);
});

Deno.test("a variable in the environment wins over the file", async () => {
  const content = "HOOKJET_LISTEN=nonsense\n";
  assert.match((await validate(content)).stderr, /HOOKJET_LISTEN: expected HOST:PORT/);
  assert.equal((await validate(content, { HOOKJET_LISTEN: "127.0.0.1:0" })).code, 0);
});

Deno.test("a file that is named but missing, or is not UTF-8, is an error that names it", async () => {
  const results = [
    await validate("", { HOOKJET_ENV_FILE: "missing.env" }),
    await validate(new Uint8Array([0xff, 0xfe, 0x41, 0x00])),
  ];
  for (const { code, stderr } of results) {
    assert.equal(code, 1);
    assert.match(stderr, /Cannot read the environment file \w+\.env/);
  }
});

Deno.test("the packaged file is valid as it is, and with its examples switched on", async () => {
  const packaged = Deno.readTextFileSync(join(ROOT, "packaging/hookjet.env"));
  const switchedOn = packaged.replace(/^#(?=[A-Z_]+=)/gm, "").replace(/\/etc\/\S+\.pem/g, "hookjet.env");
  for (const content of [packaged, switchedOn]) {
    const { code, stderr } = await validate(content, { HOOKJET_FLOWS: "flows" });
    assert.equal(code, 0, stderr);
    assert.doesNotMatch(stderr, /is not a setting/);
  }
});
