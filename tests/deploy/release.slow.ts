// Compiling and compressing take long, so these run only by name: scripts/test tests/deploy/release.slow.ts
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { mustRun, ROOT, run, tempFolder } from "../support/mod.ts";
import { assertDeliversAndReplays, assertUnitRuns, runInClone } from "./installed.ts";

Deno.test("the release's checksums hold, its package delivers and replays, and its tarball has the same binary", async () => {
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
