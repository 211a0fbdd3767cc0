// Installs what is committed, with Bun: `deno compile` would need a download.
import assert from "node:assert/strict";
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
  SERVER_USER,
  startNats,
  tempFolder,
} from "../support/mod.ts";

/** Runs a script in a fresh clone, then deletes the clone. */
export async function runInClone(script, ...args) {
  const clone = join(tempFolder(), "hookjet");
  await mustRun(["git", "clone", "--quiet", "--depth=1", pathToFileURL(ROOT).href, clone]);
  await mustRun([join(clone, "scripts", script), "--runtime", "bun", ...args]);
  await Deno.remove(clone, { recursive: true });
}

/** Serves the installed example flow, as a user other than root and with no runtime on its PATH. */
export async function assertDeliversAndReplays(prefix) {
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

export function assertUnitRuns(folder, executable) {
  const unit = Deno.readTextFileSync(join(folder, "lib/systemd/system/hookjet.service"));
  assert.equal(/^ExecStart=(.*)$/m.exec(unit)[1], `${executable} serve`);
}
