import assert from "node:assert/strict";
import { HOOKJET, run, SECRET, tempFolder } from "../support/mod.ts";
import { WEBHOOK_SECRET } from "./support.ts";

const SOURCE = "source: { provider: hookdeck, secret: { env: SECRET } }";
const BUS = "jetstream: { stream: A, subject: a }";
const flow = (...lines) => [SOURCE, "deliver:", `  - { name: bus, ${BUS} }`, ...lines].join("\n");
const PASTED = "hunter2hunter2";

/** Runs `validate` on a folder of these flows. `at` gives what it said of one. */
async function validate(flows, ...args) {
  const files = Object.entries(flows).map(([name, yaml]) => [`flows/${name}.yaml`, yaml]);
  const result = await run([HOOKJET, "validate", ...args], {
    cwd: tempFolder(Object.fromEntries(files)),
    env: { HOOKJET_ENV_FILE: "/dev/null", DATABASE_URL: "postgres://unused", SECRET, WEBHOOK_SECRET },
  });
  const at = (name) =>
    result.stderr.split("\n").filter((line) => line.startsWith(`flows/${name}.yaml`))
      .map((line) => line.slice(`flows/${name}.yaml:`.length));
  return { ...result, at };
}

/** Each case is a flow, and a pattern for each line that is said of it. One run checks them all. */
async function assertSays(t, cases, code) {
  const flows = Object.fromEntries(Object.entries(cases).map(([name, [yaml]]) => [name, yaml]));
  const result = await validate(flows);
  for (const [name, [, ...patterns]] of Object.entries(cases)) {
    await t.step(name, () => {
      const said = result.at(name);
      assert.equal(said.length, patterns.length, said.join("\n"));
      patterns.forEach((pattern, index) => assert.match(said[index], pattern));
    });
  }
  assert.deepEqual([result.code, result.stdout], [code, ""]);
  return result;
}

Deno.test("validate names the file, line, cause and fix of every error, in one run", async (t) => {
  await assertSays(t, {
    misspelt: [
      [
        "source:",
        "  provider: strpe",
        "qouta: { limit: 1, per: 1s }",
        "inspct: {}",
        "deliver:",
        "  - name: bus",
        "    jetstream: { stream: A, subject: a.*, create: { replica: 3 } }",
        "    delivery_mode: asynk",
        "    retry: { for: 3 days }",
        "  - rabbitmq: { url: { env: AMQP_URL }, routing_key: a }",
      ].join("\n"),
      /^2: unknown provider "strpe". Did you mean "stripe"\?$/,
      /^3: unknown key "qouta". Did you mean "quota"\?$/,
      /^4: unknown key "inspct". Did you mean "inspect"\?$/,
      /^7: .*subject: .*no space or wildcard/,
      /^7: unknown key "replica" .*Did you mean "replicas"\?$/,
      /^8: .*delivery_mode: .*Did you mean "async"\?$/,
      /^9: .*retry.for: .*such as 3d$/,
      /^10: the key "name" is missing in deliver\[1\]/,
    ],
    combined: [
      flow("  - { name: bus }", "respond: upstream", "on_error: {}", "schema: absent.json", "path: /healthz"),
      /^4: .*exactly one of: jetstream, webhook, rabbitmq/,
      /^4: the name "bus" is taken/,
      /^5: `respond` answers for an `http_request`/,
      /^6: on_error needs/,
      /^7: cannot use the schema absent.json/,
      /^8: \/healthz is hookjet's own/,
    ],
    loses_events: [
      flow(
        "responses:",
        ...["busy", "starting", "ledger_error", "in_flight", "quota_exceeded", "no_secret", "internal_error"]
          .map((outcome) => `  ${outcome}: { status: 200 }`),
      ),
      ...[5, 6, 7, 8, 9, 10, 11].map((line) => new RegExp(`^${line}: \\w+ stores nothing.*4xx or 5xx`)),
    ],
    nothing_to_deliver_later: [
      flow(
        `  - { name: second, ${BUS} }`,
        `  - { name: later, delivery_mode: async, ${BUS} }`,
        "delivery_failure_policy: skip_failed",
        "responses: { publish_error: { status: 200 } }",
        "on_error: { respond: { status: 200 } }",
        "batch: { mode: shared }",
        "capture_failures: false",
      ),
      ...[5, 6, 7, 8, 9].map((line) => new RegExp(`^${line}: .*answers 2xx before delivery.*Remove one`)),
    ],
    host_from_request: [
      flow('  - { name: crm, webhook: { url: "https://{type}.example.com", secret: { env: A } } }'),
      /^4: .*url: expected a fixed/,
    ],
    credentials_as_keys: [
      flow(
        `  - { name: two, when: { header.authorization: x }, ${BUS} }`,
        "quota: { limit: 1, per: 1s, key: [header.cookie] }",
      ),
      /^4: header.authorization is a credential/,
      /^5: header.cookie is a credential/,
    ],
    unparsed: [
      flow("quota: { limit: 1, per: 1s, key: [body.shop] }").replace("hookdeck,", "hookdeck, body: raw,"),
      /^4: body.shop cannot be read/,
    ],
    unquoted_type: [flow("  - { name: b, jetstream: { stream: A, subject: a.{type} } }"), /^4: .*in quotes/],
    unquoted_star: [flow("  - name: b", "    when: { type: *.paid }", `    ${BUS}`), /^5: .*in quotes/],
    no_break_space: [flow("path:\u00a0/a", "inspect: {}"), /^4: .*no-break space/],
    key_twice: [flow(SOURCE), /^4: this key is given twice/],
    two_flows: [flow("---", flow()), /^4: a file holds one flow/],
    empty: ["# nothing yet\n", /^1: the file is empty/],
    list: ["- source: x", /^1: expected keys and values/],
    nowhere: [SOURCE, /^1: the flow delivers nowhere/],
    rival_a: [flow("path: /same")],
    rival_b: [flow("path: /same/"), /"rival_a" has the path \/same already/],
  }, 1);
});

Deno.test("a secret pasted into a flow is refused and never echoed", async () => {
  const secret = (value) => `source:\n  provider: stripe\n  secret: ${value}\n`;
  const flows = {
    ...Object.fromEntries(
      ["%", "*%", "|%", ">%", "@%", "!%", "[%]", "{ value: % }", "{ env: A } %", "]%", '"%'].map((
        form,
        n,
      ) => [
        `pasted_${n}`,
        secret(form.replace("%", PASTED)),
      ]),
    ),
    url: flow(`  - { name: mq, rabbitmq: { url: "amq://user:${PASTED}@host", routing_key: a } }`),
    webhook: flow(`  - { name: crm, webhook: { url: "ftp://user:${PASTED}@host", secret: ${PASTED} } }`),
  };
  const { at, stderr } = await validate(flows);
  for (const name of Object.keys(flows)) assert.ok(at(name).some((line) => /^[34]: /.test(line)), name);
  assert.ok(!stderr.includes(PASTED), stderr);
});

const WARNED = {
  async_delivery: flow(`  - { name: later, delivery_mode: async, ${BUS} }`),
  partial_success: flow("delivery_failure_policy: skip_failed").replace(
    "deliver:",
    `deliver:\n  - { name: b, ${BUS} }`,
  ),
  success_on_failure: flow("responses: { publish_error: { status: 200 } }"),
  on_error_without_fallback: flow("on_error: { respond: { status: 204 } }"),
  capture_off: flow("capture_failures: false"),
  unverified: flow().replace(SOURCE, "source: { provider: none }"),
};

Deno.test("each risky choice draws its own warning, which is no error", async (t) => {
  const warned = Object.entries(WARNED).map(([name, yaml]) => [
    name,
    [yaml, new RegExp(`^\\d: warning \\(${name}\\): .*list ${name} in accept_warnings$`)],
  ]);
  await assertSays(t, {
    ...Object.fromEntries(warned),
    refusal_as_2xx: [
      flow("responses: { bad_signature: { status: 200 } }"),
      /^4: warning \(success_on_failure\)/,
    ],
    with_fallback: [flow(`on_error: { fallback: { ${BUS} }, respond: { status: 200 } }`)],
    partial_shown: [`${WARNED.partial_success}\nresponses: { partial_failure: { status: 503 } }`],
    secret_elsewhere: [flow().replace("SECRET", "UNSET"), /^1: note: .*UNSET is not set/],
  }, 0);
});

Deno.test("--strict fails on a warning, unless the flow accepts that very one", async () => {
  const accepting = (name, warning) => `${WARNED[name]}\naccept_warnings: [${warning}]`;
  const all = Object.fromEntries(Object.keys(WARNED).map((name) => [name, accepting(name, name)]));
  const [accepted, other] = await Promise.all([
    validate(all, "--strict"),
    validate({ ...all, capture_off: accepting("capture_off", "async_delivery") }, "--strict", "--json"),
  ]);
  assert.equal(accepted.code, 0, accepted.stderr);
  const { ok, problems } = JSON.parse(other.stdout);
  assert.deepEqual(
    [other.code, ok, problems.map(({ file, line, warning }) => [file, line, warning])],
    [1, false, [["flows/capture_off.yaml", 4, "capture_off"]]],
  );
});
