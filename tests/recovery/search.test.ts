import assert from "node:assert/strict";
import { join } from "node:path";
import { asYaml } from "../flows/support.ts";
import { stallDelivery, startProxiedGateway, startReceiver } from "../support/mod.ts";
import {
  answer,
  BUS,
  deliverAll,
  listed,
  NO_RETRIES,
  numbered,
  onTerminal,
  rewriteFlow,
  start,
  summary,
  webhook,
} from "./support.ts";

const OPEN = { provider: "stripe", secret: { env: "WEBHOOK_SECRET" } };

async function sendStripe(gateway, body) {
  const file = join(gateway.folder, "body.json");
  Deno.writeTextFileSync(file, typeof body === "string" ? body : JSON.stringify(body));
  await gateway.json("send", "stripe", "--body", file);
}

Deno.test("each filter finds exactly its events, newest first", async () => {
  await using crm = startReceiver(answer(500));
  await using gateway = await start({
    orders: { deliver: [BUS, { name: "crm", ...webhook(crm), retry: NO_RETRIES }] },
    stripe: { source: OPEN, deliver: [BUS] },
  });
  const { id } = await gateway.deliver({ id: "evt_order", body: '{"note":"100% größer_"}' });
  await gateway.deliver({ id: "evt_broken", body: "{" });
  const between = new Date().toISOString();
  await sendStripe(gateway, { id: "evt_paid", type: "invoice.paid", account: "acct_1" });
  await sendStripe(gateway, { id: "evt_sent", type: "invoice.sent", account: "acct_2" });

  const cases = [
    [[], ["evt_sent", "evt_paid", "evt_broken", "evt_order"]],
    [["--flow", "orders"], ["evt_broken", "evt_order"]],
    [["--state", "delivered,failed"], ["evt_sent", "evt_paid", "evt_order"]],
    [["--state", "unfinished", "--state", "failed"], ["evt_broken", "evt_order"]],
    [["--type", "invoice.paid"], ["evt_paid"]],
    [["--tenant", "acct_2", "--destination", "bus"], ["evt_sent"]],
    [["--destination", "crm"], ["evt_order"]],
    [["--destination", "cr", "--state", "failed"], []],
    [["--since", between], ["evt_sent", "evt_paid"]],
    [["--since", "1h", "--until", between], ["evt_broken", "evt_order"]],
    [["--sender-id", "evt_paid"], ["evt_paid"]],
    [[id, "evt_sent"], ["evt_sent", "evt_order"]],
    [["--text", "% größer_"], ["evt_order"]],
    [["--text", "%'\\"], []],
  ];
  for (const [args, expected] of cases) {
    assert.deepEqual(await listed(gateway, ...args), expected, args.join(" "));
  }
  assert.deepEqual(await gateway.json("events", "--count", "--state", "unfinished"), [{ count: 2 }]);

  for (
    const [args, hint] of [
      [["--state", "faild"], /--state: .*Did you mean "failed"/],
      [["--flow", "order"], /Did you mean "orders"/],
      [["--since", "yesterday"], /--since: expected an age/],
      [["--cursor", "9".repeat(19)], /--cursor/],
    ]
  ) {
    const { code, stderr } = await gateway.cli("events", ...args);
    assert.equal(code, 2);
    assert.match(stderr, hint);
  }
});

Deno.test("pages over several flows leave out and repeat nothing", async () => {
  await using gateway = await start({ orders: { deliver: [BUS] }, refunds: { deliver: [BUS] } });
  const [orders, refunds] = [numbered(700, "order"), numbered(500, "refund")];
  await Promise.all([deliverAll(gateway, orders), deliverAll(gateway, refunds, { flow: "refunds" })]);

  const all = await listed(gateway, "--all");
  assert.deepEqual(all.toSorted(), [...orders, ...refunds].sort());
  const { stderr } = await gateway.cli("events", "--limit", "1100");
  assert.deepEqual(
    await listed(gateway, "--all", "--cursor", /--cursor (\d+)/.exec(stderr)[1]),
    all.slice(1100),
  );
});

Deno.test("an event is listed as running during its first run", async () => {
  await using gateway = await startProxiedGateway("nats", { flows: asYaml({ orders: { deliver: [BUS] } }) });
  await stallDelivery(gateway, "silent", { id: "evt_1" });
  await gateway.kill();
  assert.deepEqual(await listed(gateway, "--state", "running"), ["evt_1"]);
  assert.deepEqual(await listed(gateway, "--state", "failed"), []);
});

Deno.test("show tells of attempts, replies, tries, errors, receipts and who did what", async () => {
  await using crm = startReceiver(answer(500));
  await using gateway = await start({
    orders: { deliver: [BUS, { name: "crm", ...webhook(crm), retry: NO_RETRIES }] },
  });
  const body = '\ufeff{ "a":1.0, "a":2 }\n';
  const { id } = await gateway.deliver({ id: "evt_1", body });
  await gateway.deliver({ id: "evt_1", body });
  crm.respond = answer(204);
  await gateway.json("replay", id, "--actor", "ada", "--note", "the CRM is back");
  assert.equal(
    (await gateway.cli("show", "evt_1", "--body", "--actor", "bob")).stdout,
    body,
  );

  const story = await gateway.show("evt_1");
  assert.deepEqual([story.id, story.flow, story.state, story.round], [id, "orders", "delivered", 1]);
  assert.deepEqual(story.attempts.map(({ status, outcome }) => [status, outcome]), [[503, "publish_error"], [
    200,
    "duplicate",
  ]]);
  assert.deepEqual(
    story.deliveries.map((
      { name, tries, errors, receipt },
    ) => [name, tries, errors.length, receipt.seq ?? receipt.status]),
    [["bus", 1, 0, 1], ["crm", 2, 1, 204]],
  );
  assert.deepEqual(story.actions.map(({ actor, kind }) => [actor, kind]), [["ada", "replay"], [
    "bob",
    "read_payload",
  ]]);
  assert.match(
    (await gateway.cli("show", id)).stdout,
    /attempt 1, answered 503 publish_error[^]*stream WEBHOOKS, sequence 1[^]*500[^]*ada +replayed crm: the CRM is back[^]*HTTP 204/,
  );
});

Deno.test("a sender's id that two flows share is shown for both, and acted on for neither", async () => {
  await using gateway = await start({ orders: { deliver: [BUS] }, refunds: { deliver: [BUS] } });
  const first = await gateway.deliver({ id: "evt_1" });
  await gateway.deliver({ id: "evt_1", flow: "refunds" });
  assert.deepEqual((await gateway.json("show", "evt_1")).map(({ flow }) => flow), ["orders", "refunds"]);

  const { code, stderr } = await gateway.cli("replay", "evt_1", "--again");
  assert.equal(code, 1);
  assert.ok(stderr.includes(first.id));
  await gateway.json("replay", "evt_1", "--again", "--flow", "refunds");
  assert.deepEqual((await gateway.nats.messages()).slice(2).map(({ headers }) => headers["ce-source"]), [
    "/flows/refunds",
  ]);
});

Deno.test("senders' text cannot put an escape on a terminal", async () => {
  await using gateway = await start({ stripe: { source: OPEN, deliver: [BUS] } });
  const hostile = "\u001b]0;owned\u0007\u009b2J\r\u202e";
  await sendStripe(gateway, { id: `evt${hostile}`, type: hostile, account: hostile });
  const [{ id }] = await gateway.json("events", "--sender-id", `evt${hostile}`);
  await gateway.json("replay", id, "--again", "--note", `note${hostile}x`, "--actor", `ada${hostile}x`);

  for (const args of ["events", "events --json", `show ${id}`, `show ${id} --json`, `show ${id} --body`]) {
    const { code, stdout } = await onTerminal(gateway, args);
    assert.equal(code, 0);
    assert.match(stdout, /owned/);
    assert.doesNotMatch(stdout.replaceAll("\r\n", ""), /[\p{Cc}\u202e]/u, args);
  }
});

Deno.test("events of a removed flow or destination are marked as gone, and can be dismissed", async () => {
  await using crm = startReceiver(answer(500));
  const deliver = [BUS, { name: "crm", ...webhook(crm) }];
  await using gateway = await start({ orders: { deliver }, refunds: { deliver } });
  await gateway.deliver({ id: "evt_order" });
  await gateway.deliver({ id: "evt_refund", flow: "refunds" });
  await gateway.stop();
  rewriteFlow(gateway, "orders", { deliver: [BUS] });
  Deno.removeSync(join(gateway.folder, "flows/refunds.yaml"));

  assert.match((await gateway.cli("events")).stdout, /refunds \(gone\).*\n.*crm:retrying \(gone\)/);
  assert.deepEqual((await summary(gateway, 1, "replay", "--yes")).problems, { gone: 2 });
  await gateway.json("dismiss", "--flow", "orders,refunds", "--yes");
  assert.equal(await gateway.database.count("backlog"), 0);

  Deno.writeTextFileSync(join(gateway.folder, "flows/orders.yaml"), "not: a flow");
  assert.deepEqual(await listed(gateway, "--state", "dismissed"), ["evt_refund", "evt_order"]);
});
