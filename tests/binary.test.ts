// The other end-to-end tests run the source with the binary's permissions. These check the packaging.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { assertReply, mustRun, ROOT, run, startGateway, tempFolder } from "./support/mod.ts";

const BUILD = join(ROOT, "scripts/build");

Deno.test("the Bun binary does the main job and a replay, alone in an empty folder", async () => {
  const folder = tempFolder();
  await mustRun([BUILD, "bun", "hookjet"], { cwd: folder });
  assert.deepEqual([...Deno.readDirSync(folder)].map(({ name }) => name), ["hookjet"]);

  await using gateway = await startGateway({
    program: join(folder, "hookjet"),
    env: { PATH: "", HOME: folder },
  });
  assertReply(await gateway.deliver({ id: "evt_1", body: '{ "a":1.0 }' }), 200, "dispatched");
  assertReply(await gateway.deliver({ id: "evt_1", body: '{ "a":1.0 }' }), 200, "duplicate");
  assert.equal(await gateway.stop(), 0);
  await gateway.json("replay", "evt_1", "--again", "--yes");

  assert.deepEqual((await gateway.nats.messages()).map(({ text }) => text), ['{ "a":1.0 }', '{ "a":1.0 }']);
});

Deno.test("deno compile packs the source, its migrations and no development package", async () => {
  // Deno itself stands in for the base runtime, which would need a download. The result cannot be run.
  const out = join(tempFolder(), "not-hookjet");
  await mustRun([BUILD, "deno", out], { env: { DENORT_BIN: Deno.execPath() }, timeoutMs: 300_000 });

  const packed = Buffer.from(Deno.readFileSync(out).buffer);
  assert.ok(packed.includes('CREATE TABLE "hookjet"."events"'));
  assert.ok(packed.includes('"name": "postgres"'));
  assert.ok(!packed.includes('"name": "drizzle-kit"'));
});

Deno.test("without its base runtime, the Deno build fails and points to the Bun build", async () => {
  const folder = tempFolder();
  const { code, stderr } = await run([BUILD, "deno", "hookjet"], {
    cwd: folder,
    env: { DENORT_BIN: join(folder, "none") },
  });
  assert.equal(code, 1);
  assert.match(stderr, /deno task build:bun/);
  assert.deepEqual([...Deno.readDirSync(folder)], []);
});
