import { join } from "node:path";
import { tempFolder } from "../support/mod.ts";
import { assertDeliversAndReplays, assertUnitRuns, runInClone } from "./installed.ts";

Deno.test("installed from a clone that is then deleted, hookjet delivers and replays", async () => {
  const prefix = join(tempFolder(), "r&d");
  await runInClone("install", "--prefix", prefix);
  assertUnitRuns(prefix, join(prefix, "bin/hookjet"));
  await assertDeliversAndReplays(prefix);
});
