import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "./support/scratch.ts";

/** Each may import itself and what comes after it. */
const LAYERS = [
  "main.ts",
  "cli",
  "ingress",
  "admin",
  "recovery",
  "dispatch",
  "config",
  "senders",
  "destinations",
  "ledger",
  "core",
];

const SOURCE = join(ROOT, "src");
const files = readdirSync(SOURCE, { recursive: true, encoding: "utf8" }).filter((path) =>
  /\.[jt]s$/.test(path)
)
  .map((path) => ({ path, text: Deno.readTextFileSync(join(SOURCE, path)) }));
const imports = files.flatMap(({ path, text }) =>
  [...text.matchAll(/(?:^(?:import|export|\})[^"\n]*\bfrom |^import |\bimport\()"([^"]+)"/gm)]
    .map(([, target]) => ({ path, target }))
);

const layerOf = (path) => LAYERS.indexOf(path.split("/")[0]);

function assertOnlyImporter(folder, packages) {
  const importers = imports.filter(({ target }) => packages.test(target)).map(({ path }) => path);
  assert.ok(importers.length > 0);
  assert.deepEqual(importers.filter((path) => !path.startsWith(folder)), []);
}

Deno.test("every source file belongs to a layer", () => {
  assert.deepEqual(files.map(({ path }) => path).filter((path) => layerOf(path) < 0), []);
});

Deno.test("imports point down the layers, and never out of src", () => {
  const relative = imports.filter(({ target }) => target.startsWith("."));
  assert.ok(relative.length > files.length);
  assert.deepEqual(
    relative.filter(({ path, target }) => layerOf(join(dirname(path), target)) < layerOf(path)),
    [],
  );
});

Deno.test("only destinations/jetstream imports a NATS client", () => {
  assertOnlyImporter("destinations/jetstream/", /^(npm:)?(nats\b|@nats-io\/)/);
});

Deno.test("only the ledger imports postgres and Drizzle", () => {
  assertOnlyImporter("ledger/", /^(npm:)?(postgres|drizzle-orm)\b/);
});

Deno.test("only core/runtime.ts has code that names Deno or Bun", () => {
  const withoutComments = (text) => text.replace(/^\s*\/\*[^]*?\*\/|(^|\s)\/\/.*/gm, "");
  const naming = files.filter(({ text }) => /\b(Deno|Bun)\b|"bun:/.test(withoutComments(text)));
  assert.deepEqual(naming.map(({ path }) => path), ["core/runtime.ts"]);
});
