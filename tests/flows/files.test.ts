// Flow, schema and secret files as editors and other systems save them.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { assertReply, createGateway, ORDERS_FLOW, SECRET, startGateway, writeFile } from "../support/mod.ts";

const crlf = (text) => text.replaceAll("\n", "\r\n");
const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
const withSecret = (name) => ORDERS_FLOW.replace("env: HOOKDECK_SIGNING_SECRET", `file: secrets/${name}`);

const SECRETS = {
  bare: SECRET,
  newline: `${SECRET}\n`,
  windows: `\ufeff${SECRET}\r\n`,
  padded: ` ${SECRET} \n\n`,
};
const FLOWS = {
  "crlf.yaml": crlf(ORDERS_FLOW),
  "cr.yaml": `# A comment\n${ORDERS_FLOW}`.replaceAll("\n", "\r"),
  "bom.yaml": `\ufeff${crlf(ORDERS_FLOW)}`,
  "short.yml": ORDERS_FLOW,
  "loud.YAML": ORDERS_FLOW,
  "unended.yaml": ORDERS_FLOW.trimEnd(),
  "marked.yaml": `---\n${ORDERS_FLOW}...\n`,
  "anchored.yaml": `${ORDERS_FLOW.replace("- name", "- &bus\n    name")}  - { <<: *bus, name: copy }\n`,
  "checked.yaml": `${ORDERS_FLOW}schema: order.json\n`,
  ...Object.fromEntries(Object.keys(SECRETS).map((name) => [`${name}.yaml`, withSecret(name)])),
};
const LEFTOVERS = [
  "crlf.yaml~",
  ".crlf.yaml.swp",
  "#crlf.yaml#",
  ".#crlf.yaml",
  "._crlf.yaml",
  "crlf.yaml.bak",
];

Deno.test("flows and secrets work however they were saved, and an editor's leftovers are ignored", async () => {
  await using gateway = await startGateway({
    flows: {},
    files: {
      ...FLOWS,
      ...Object.fromEntries(LEFTOVERS.map((name) => [name, "\0 not: [yaml"])),
      ...Object.fromEntries(Object.entries(SECRETS).map(([name, text]) => [`secrets/${name}`, text])),
      "order.json": '\ufeff{\r\n\t"type": "object",\r\n\t"required": ["order"]\r\n}\r\n',
      "blank.yaml": withSecret("blank"),
      "secrets/blank": "\n",
    },
  });
  for (const file of Object.keys(FLOWS)) {
    assertReply(await gateway.deliver({ flow: file.split(".")[0] }), 200, "dispatched");
  }
  assertReply(await gateway.deliver({ flow: "checked", body: "{}" }), 400, "invalid_payload");
  assertReply(await gateway.deliver({ flow: "blank", secret: "\n" }), 503, "no_secret");
  assert.equal((await gateway.nats.messages()).length, Object.keys(FLOWS).length + 1);
});

Deno.test("a file that cannot be read for certain stops serve, with its cause", async () => {
  const cases = {
    "wide.yaml": [utf16(ORDERS_FLOW), /not UTF-8. Save it as UTF-8/],
    "latin.yaml": [Buffer.from(`# café\n${ORDERS_FLOW.replace("…", "")}`, "latin1"), /not UTF-8/],
    "tabs.yaml": [ORDERS_FLOW.replace("  provider", "\tprovider"), /:2: .*tabs/],
    "orders copy.yaml": [ORDERS_FLOW, /Rename the file/],
    "orders.yml": [ORDERS_FLOW, /is the flow "orders" already/],
    "typo.yaml": [ORDERS_FLOW.replace("hookdeck", "hookdek"), /:2: .*Did you mean "hookdeck"/],
    "unsigned.yaml": [ORDERS_FLOW.replace("secret:", "secrets:"), /:3: .*Did you mean "secret"/],
  };
  await using gateway = await createGateway();
  for (const [name, [content]] of Object.entries(cases)) {
    writeFile(join(gateway.folder, "flows", name), content);
  }
  const { code, stderr } = await gateway.cli("serve");
  assert.equal(code, 1);
  for (const [name, [, cause]] of Object.entries(cases)) {
    assert.match(stderr.split("\n").find((line) => line.includes(`flows/${name}:`)) ?? stderr, cause);
  }
  assert.doesNotMatch(stderr, /listening/);
});

Deno.test("a secret that cannot be read for certain is named as the cause, and never quoted", async () => {
  await using gateway = await createGateway({
    flows: {
      wide: withSecret("wide"),
      pasted: ORDERS_FLOW.replace("HOOKDECK_SIGNING_SECRET", "whsec_pasted"),
    },
    files: { "secrets/wide": utf16(SECRET) },
  });
  const { stderr } = await gateway.cli("validate");
  assert.match(stderr, /wide.yaml:3: .*not UTF-8/);
  assert.match(stderr, /pasted.yaml:3: .*not the secret itself/);
  assert.doesNotMatch(stderr, /whsec_pasted/);
});
