import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { PROVIDERS } from "../../src/senders/mod.ts";
import { createGateway, HOOKJET, run, tempFolder, writeFile } from "../support/mod.ts";

const hookjet = (cwd, ...args) => run([HOOKJET, ...args], { cwd, env: { HOOKJET_ENV_FILE: "/dev/null" } });

Deno.test("init writes a flow that validates, for every provider", async () => {
  const folder = tempFolder();
  const results = await Promise.all(PROVIDERS.map((provider) => hookjet(folder, "init", provider)));
  for (const [index, { code, stderr }] of results.entries()) {
    assert.equal(code, 0, stderr);
    assert.match(stderr, new RegExp(`/hooks/${PROVIDERS[index]}\n[^]*\n1\\. `));
  }

  const { ok, flows, problems } = JSON.parse((await hookjet(folder, "validate", "--json")).stdout);
  assert.ok(ok);
  assert.deepEqual(flows.map(({ name }) => name).sort(), PROVIDERS.toSorted());
  // That nothing is verified is for a person to accept.
  assert.deepEqual(problems.filter(({ severity }) => severity !== "note").map(({ file }) => file), [
    "flows/none.yaml",
  ]);
});

Deno.test("a flow from init delivers, with its secret where init said", async () => {
  await using gateway = await createGateway({ flows: {}, env: { MY_SHOP_SECRET: "one" } });
  const secretFile = writeFile(join(gateway.folder, "a secret: #1"), "two\n");
  const shop = await gateway.cli("init", "shopify", "--name", "my-shop");
  assert.match(shop.stderr, /client secret from the variable MY_SHOP_SECRET/);
  const [sms] = await gateway.json(
    "init",
    "twilio",
    "--url",
    "https://example.org/",
    "--secret-file",
    secretFile,
  );
  assert.equal(sms.url, "https://example.org/hooks/twilio");
  assert.ok(Deno.readTextFileSync(join(gateway.folder, sms.file)).includes(`public_url: ${sms.url}\n`));

  await gateway.start();
  await gateway.json("send", "my-shop");
  await gateway.json("send", "twilio");
  const subjects = (await gateway.nats.messages()).map(({ subject }) => subject);
  assert.deepEqual(subjects, ["webhooks.my-shop", "webhooks.twilio"]);
});

Deno.test("init never overwrites a flow, under either extension", async () => {
  for (const name of ["stripe.yaml", "stripe.yml"]) {
    const folder = tempFolder({ [`flows/${name}`]: "mine" });
    const { code, stderr } = await hookjet(folder, "init", "stripe");
    assert.equal(code, 1);
    assert.match(stderr, /exists already.*--name/);
    assert.deepEqual(readdirSync(join(folder, "flows")), [name]);
    assert.equal(Deno.readTextFileSync(join(folder, "flows", name)), "mine");
  }
});

Deno.test("init writes nothing for a wrong provider, name or URL", async () => {
  const folder = tempFolder();
  for (
    const [args, message] of [
      [["strpe"], /Did you mean "stripe"/],
      [["stripe", "--name", "a/b"], /--name takes letters/],
      [["stripe", "--url", "example.org"], /--url takes a URL/],
    ]
  ) {
    const { code, stderr } = await hookjet(folder, "init", ...args);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
  assert.deepEqual(readdirSync(folder), []);
});
