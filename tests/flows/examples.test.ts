// Every flow that a reader might copy must load.
//
// A yaml block in the docs may be a fragment: its top-level keys are laid over a minimal flow, and a list is
// taken as `deliver`. A block that is not a flow, such as a Prometheus rule, is fenced as yml.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { parse } from "yaml";
import { HOOKJET, mustRun, ORDERS_FLOW, ROOT, run, tempFolder } from "../support/mod.ts";

const env = { HOOKJET_ENV_FILE: "/dev/null" };
const read = (path) => readFileSync(join(ROOT, path), "utf8");
const filesIn = (folder, ending) =>
  readdirSync(join(ROOT, folder)).filter((name) => name.endsWith(ending)).map((name) => join(folder, name));

const examples = new Map(filesIn("flows", ".yaml").map((path) => [path, parse(read(path))]));
const blocks = new Map();
for (const page of [...filesIn(".", "README.md"), ...filesIn("docs", ".md")]) {
  const text = read(page);
  for (const { 2: yaml, index } of text.matchAll(/^( *)```yaml\n(.*?)^\1```/gms)) {
    const fragment = parse(yaml, { merge: true });
    const name = `${page.replace(/\W/g, "_")}_line_${text.slice(0, index).split("\n").length}`;
    blocks.set(name, {
      ...parse(ORDERS_FLOW),
      ...Array.isArray(fragment) ? { deliver: fragment } : fragment,
    });
  }
}

Deno.test("every example in flows/ passes --strict", async () => {
  const { flows } = JSON.parse(
    await mustRun([HOOKJET, "validate", "--strict", "--json"], { cwd: ROOT, env }),
  );
  assert.equal(flows.length, examples.size);
  assert.ok(flows.some(({ name }) => name === "reliable-ingestion"));
});

Deno.test("every yaml block in the docs is a valid flow", async () => {
  // A folder each, since two pages may use one path.
  const cwd = tempFolder(Object.fromEntries([...blocks].flatMap(([name, flow]) => [
    [`${name}/flow.yaml`, JSON.stringify(flow)],
    ...flow.schema ? [[join(name, flow.schema), "{}"]] : [],
  ])));
  const { code, stderr } = await run([HOOKJET, "validate", ...blocks.keys()], { cwd, env });
  assert.equal(code, 0, stderr.split("\n").filter((line) => !/: (note|warning)/.test(line)).join("\n"));
  assert.ok(blocks.size > 0 && stderr.includes(`${blocks.size} valid flows`), stderr);
});

Deno.test("flow.schema.json is what `validate --print-schema` prints", async () => {
  const printed = await mustRun([HOOKJET, "validate", "--print-schema"], { env });
  assert.ok(
    JSON.stringify(JSON.parse(printed)) === JSON.stringify(JSON.parse(read("flows/flow.schema.json"))),
    "Run: scripts/hookjet validate --print-schema >flows/flow.schema.json && deno fmt flows",
  );
});

Deno.test("flow.schema.json accepts every example, and refuses a misspelt key", () => {
  const accepts = new Ajv({ strict: false, logger: false }).compile(
    JSON.parse(read("flows/flow.schema.json")),
  );
  for (const [name, flow] of [...examples, ...blocks]) {
    assert.ok(accepts(flow), `${name}: ${JSON.stringify(accepts.errors)}`);
  }
  assert.equal(accepts({ ...parse(ORDERS_FLOW), qouta: {} }), false);
  assert.equal(accepts(parse(ORDERS_FLOW.replace("hookdeck", "hookdek"))), false);
});
