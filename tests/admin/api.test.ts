import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { MAX_BULK_EVENTS } from "../../src/admin/actions.ts";
import type { Traffic } from "../../src/admin/overview.ts";
import type { EventView } from "../../src/recovery/mod.ts";
import { eventually, type Reply, senderIds, startReceiver } from "../support/mod.ts";
import { apiOf, makeToken, startTwoFlows } from "./fixture.ts";

function listed({ json }: Reply): string[] {
  return json.events.map(({ senderId }: EventView) => senderId);
}

Deno.test("the API", async (t) => {
  let crmStatus = 500;
  await using crm = startReceiver(() => new Response(null, { status: crmStatus }));
  await using gateway = await startTwoFlows(crm);
  const { sql } = gateway.database;
  const token = await makeToken(gateway, "ops");
  const api = apiOf(gateway, token);
  const body = '{ "a":1.0, "a":2, "tag":"<script>" }\n';
  const odd = "a/b?c#d 100%";
  await gateway.deliver({ id: odd, body });
  for (const id of ["evt_1", "evt_2", "evt_3"]) await gateway.deliver({ id });

  await t.step("lists events newest first, a page at a time", async () => {
    const first = await api("/events?state=failed&state=retrying&limit=3");
    const second = await api(`/events?state=failed,retrying&limit=3&cursor=${first.json.next}`);
    assert.deepEqual([listed(first), listed(second), second.json.next], [
      ["evt_3", "evt_2", "evt_1"],
      [odd],
      undefined,
    ]);
  });

  await t.step(
    "gives a payload's exact bytes as a download, and audits every way of reading it",
    async () => {
      const path = `/events/${encodeURIComponent(odd)}`;
      const { text, headers } = await api(`${path}/payload`);
      assert.equal(text, body);
      assert.deepEqual(
        ["content-type", "x-content-type-options", "cache-control"].map((name) => headers.get(name)),
        ["application/octet-stream", "nosniff", "no-store"],
      );
      const { id } = await eventually(async () => (await api("/inspections")).json.inspections[3]);
      assert.equal(Buffer.from((await api(`/inspections/${id}`)).json.bodyBase64, "base64").toString(), body);
      assert.deepEqual(listed(await api("/events?text=%3Cscript")), [odd]);
      assert.deepEqual([...await sql`select actor, kind, note from hookjet.actions order by id`.values()], [
        ["token:ops", "read_payload", null],
        ["token:ops", "read_payload", `inspection ${id}`],
        ["token:ops", "read_payload", "searched bodies"],
      ]);
    },
  );

  await t.step("answers bad input with its cause, and never with a 5xx", async () => {
    const post = (body: string): Promise<Reply> =>
      gateway.admin("/api/replay", { method: "POST", headers: { authorization: `Bearer ${token}` }, body });
    const cases: [Reply, number, RegExp][] = [
      [await api("/events?stat=failed"), 400, /Did you mean "state"/],
      [await api("/events?limit=0"), 400, /limit/],
      [await api("/events?cursor=99999999999999999999"), 400, /cursor/],
      [await api("/events?since=yesterday"), 400, /since/],
      [await api("/traffic?range=1y"), 400, /range/],
      [await api("/events/a%00'b"), 404, /No event/],
      [await api("/inspections/1e99"), 404, /inspection/],
      [await api("/nothing"), 404, /no such route/],
      [await api("/events/evt_1/resolve", {}), 400, /note/],
      [await api("/events/evt_1/dismiss", { dryrun: true }), 400, /dryrun/],
      [await api("/events/evt_1/dismiss?dryRun=true", {}), 400, /JSON body/],
      [await api("/dismiss", {}), 400, /filter/],
      [await api("/dismiss", { filter: { flwo: "orders" } }), 400, /Did you mean "flow"/],
      [await api("/dismiss", { filter: {}, confirm: "yes" }), 400, /confirmation/],
      [await post("{"), 400, /not JSON/],
      [await post("null"), 400, /expected/],
    ];
    for (const [reply, status, message] of cases) {
      assert.equal(reply.status, status, reply.text);
      assert.match(reply.message, message);
    }
    assert.deepEqual(listed(await api("/events?type=%00&flow=%00&text=%00")), []);
  });

  await t.step("acts once for one idempotency key, and lets one of two racing operators win", async () => {
    const key = { "idempotency-key": "k1" };
    const first = await api("/events/evt_1/resolve", { note: "entered by hand" }, key);
    const repeat = await api("/events/evt_1/resolve", { note: "entered by hand" }, key);
    assert.deepEqual([first.json.changed, repeat.json, repeat.headers.get("idempotent-replayed")], [
      1,
      first.json,
      "true",
    ]);
    assert.equal(
      (await api("/events/evt_2/resolve", { note: "entered by hand" }, key)).json.error,
      "key_reused",
    );
    const race = await Promise.all([
      api("/events/evt_2/dismiss", {}),
      api("/events/evt_2/resolve", { note: "n" }),
    ]);
    assert.deepEqual(race.map(({ status }) => status).sort(), [200, 409]);
  });

  await t.step("counts a bulk action first, and then acts on no more than it counted", async () => {
    const request = { filter: { flow: "orders", since: "1h" } };
    const { dryRun, changed, confirm } = (await api("/replay", request)).json;
    assert.deepEqual([dryRun, changed], [true, 2]);
    await gateway.deliver({ id: "evt_later" });
    crmStatus = 200;
    const before = crm.requests.length;
    assert.equal((await api("/replay", { ...request, again: true, confirm })).status, 400);
    assert.equal((await api("/dismiss", { ...request, confirm })).status, 400);
    assert.equal((await api("/replay", { ...request, confirm })).json.changed, 2);
    assert.equal((await api("/replay", { ...request, confirm })).json.changed, 0);
    assert.equal(crm.requests.length - before, 2);
    assert.deepEqual(listed(await api("/events?state=delivered")), ["evt_3", odd]);
  });

  await t.step("refuses a confirmation when more events have come to match", async () => {
    const request = { filter: { state: "delivered" } };
    const { confirm } = (await api("/erase", request)).json;
    assert.equal((await api("/events/evt_later/replay", {})).status, 200);
    assert.equal((await api("/erase", { ...request, confirm })).json.error, "count_changed");
    assert.equal((await api("/count?state=erased")).json.count, 0);
  });

  await t.step("erases an event, and restores what a stream has lost", async () => {
    assert.equal((await api("/events/evt_later/erase", {})).json.deletedMessages, 1);
    assert.equal((await api("/events/evt_later/payload")).status, 410);
    await (await gateway.nats.manager()).streams.delete("WEBHOOKS");
    const request = { filter: { id: "evt_3" }, repair: true };
    const { lost, repaired, confirm } = (await api("/reconcile", request)).json;
    assert.deepEqual([lost, repaired], [1, 0]);
    assert.equal((await api("/reconcile", { ...request, confirm })).json.repaired, 1);
    assert.deepEqual(senderIds(await gateway.nats.messages()), ["evt_3"]);
  });

  await t.step("ends a bulk action when the instance drains, and another carries it on", async () => {
    await using other = await gateway.another();
    for (let index = 0; index < 30; index++) await other.deliver({ flow: "payroll" });
    const request = { filter: { flow: "payroll" }, again: true };
    const { confirm } = (await api("/replay", request)).json;
    const before = crm.requests.length;
    const held = Promise.withResolvers<Response>();
    crm.respond = () => held.promise.then((response) => response.clone());
    const running = apiOf(other, token)("/replay", { ...request, confirm });
    await crm.waitForRequests(before + 1);
    const stopped = other.stop();
    await other.waitForLog("stopping");
    held.resolve(new Response("ok"));
    const { interrupted, changed } = (await running).json;
    assert.deepEqual([interrupted, await stopped], [true, 0]);
    assert.equal((await api("/replay", { ...request, confirm })).json.changed, 30 - changed);
    assert.equal(crm.requests.length - before, 30);
  });

  await t.step("adds up traffic across instances, one of which has stopped", async () => {
    await gateway.deliver({ flow: "payroll" });
    await gateway.deliver({ flow: "payroll", secret: "another" });
    for (const range of ["1h", "7d"]) {
      await eventually(async () => {
        const { flows }: Traffic = (await api(`/traffic?range=${range}`)).json;
        const totals = flows.map(({ name, buckets }) => [
          name,
          ...(["accepted", "refused", "failed"] as const).map((key) =>
            buckets.reduce((sum, one) => sum + one[key], 0)
          ),
        ]);
        assert.deepEqual(totals, [["orders", 0, 0, 5], ["payroll", 31, 1, 0]]);
        return true;
      });
    }
  });

  await t.step("sends a bulk action that is too large to the command line", async () => {
    await sql`
      insert into hookjet.events (id, seq, received_at, updated_at, size_bytes, flow, route, sender_id, state)
      select gen_random_uuid(), n, now(), now(), 2, 'old', 'old', n, 'filtered'
      from generate_series(0, ${MAX_BULK_EVENTS}::int) as n
    `;
    const { status, json } = await api("/erase", { filter: { flow: "old" } });
    assert.deepEqual([status, json.error, json.confirm], [422, "too_many", undefined]);
  });

  await t.step("answers 503, with no query in it, when the ledger cannot be read", async () => {
    await sql`alter table hookjet.tokens rename to elsewhere`;
    const { status, json, text } = await api("/events");
    assert.deepEqual([status, json.error], [503, "unavailable"]);
    assert.doesNotMatch(text, /select|hookjet\./);
  });
});
