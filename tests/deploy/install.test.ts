// Installs what is committed, with Bun: `deno compile` would need a download.
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import {
  assertStreamHolds,
  Child,
  createDatabase,
  freePort,
  mustRun,
  request,
  ROOT,
  run,
  SERVER_USER,
  startNats,
  tempFolder,
} from "../support/mod.ts";

/** Runs a script in a fresh clone, then deletes the clone. */
async function runInClone(script, ...args) {
  const clone = join(tempFolder(), "hookjet");
  await mustRun(["git", "clone", "--quiet", "--depth=1", pathToFileURL(ROOT).href, clone]);
  await mustRun([join(clone, "scripts", script), "--runtime", "bun", ...args]);
  await Deno.remove(clone, { recursive: true });
}

/** Serves the installed example flow, as a user other than root and with no runtime on its PATH. */
async function assertDeliversAndReplays(prefix) {
  await using nats = await startNats();
  await using database = await createDatabase();
  const address = `127.0.0.1:${freePort()}`;
  const hookjet = join(prefix, "bin/hookjet");
  const folder = tempFolder({
    "hookjet.env": `
      DATABASE_URL=${database.url}
      NATS_URL=${nats.url}
      HOOKJET_FLOWS=${prefix}/share/hookjet/flows
      HOOKJET_LISTEN=${address}
      HOOKJET_ADMIN_LISTEN=127.0.0.1:0
      HOOKDECK_SIGNING_SECRET=secret
    `,
  });
  const options = {
    user: SERVER_USER,
    env: { HOOKJET_ENV_FILE: join(folder, "hookjet.env"), PATH: "", HOME: folder },
  };

  await using server = new Child([hookjet, "serve"], options);
  await server.until(async () => (await request(`http://${address}/readyz`)).status === 200);
  assert.match(await mustRun([hookjet, "send", "orders", "--id", "evt_1"], options), /"dispatched"/);
  await mustRun([hookjet, "replay", "evt_1", "--again", "--yes"], options);
  await assertStreamHolds({ nats }, ["evt_1", "evt_1"]);
}

function assertUnitRuns(folder, executable) {
  const unit = Deno.readTextFileSync(join(folder, "lib/systemd/system/hookjet.service"));
  assert.equal(/^ExecStart=(.*)$/m.exec(unit)[1], `${executable} serve`);
}

Deno.test("installed from a clone that is then deleted, hookjet delivers and replays", async () => {
  const prefix = join(tempFolder(), "r&d");
  await runInClone("install", "--prefix", prefix);
  assertUnitRuns(prefix, join(prefix, "bin/hookjet"));
  await assertDeliversAndReplays(prefix);
});

Deno.test({
  name: "the release's checksums hold, its package delivers and replays, and its tarball has the same binary",
  ignore: !existsSync("/usr/bin/dpkg-deb"),
  async fn() {
    const cwd = tempFolder();
    await runInClone("release", "--out", cwd);
    const [deb, tarball] = [".deb", ".tar.gz"].map((end) =>
      readdirSync(cwd).find((name) => name.endsWith(end))
    );
    assert.equal(
      await mustRun(["sha256sum", "--check", "SHA256SUMS"], { cwd }),
      `${tarball}: OK\n${deb}: OK\n`,
    );

    await mustRun(["dpkg-deb", "--extract", deb, "root"], { cwd });
    assertUnitRuns(join(cwd, "root/usr"), "/usr/bin/hookjet");
    await assertDeliversAndReplays(join(cwd, "root/usr"));

    await mustRun(["tar", "-xzf", tarball, "--strip-components=1"], { cwd });
    assertUnitRuns(cwd, "/usr/local/bin/hookjet");
    await mustRun(["cmp", "bin/hookjet", "root/usr/bin/hookjet"], { cwd });
  },
});

Deno.test("when Deno's base runtime is missing or is a stand-in, install points to Bun and installs nothing", async () => {
  for (const DENORT_BIN of [join(tempFolder(), "missing"), Deno.execPath()]) {
    const prefix = tempFolder();
    const { code, stderr } = await run([join(ROOT, "scripts/install"), `--prefix=${prefix}`], {
      env: { DENORT_BIN },
    });
    assert.equal(code, 1);
    assert.match(stderr, /--runtime bun/);
    assert.deepEqual(readdirSync(join(prefix, "bin")), []);
  }
});
