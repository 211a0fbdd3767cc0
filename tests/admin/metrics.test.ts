import assert from "node:assert/strict";
import { join } from "node:path";
import { parse } from "yaml";
import { assertReply, eventually, type Gateway, ORDERS_FLOW, ROOT, startGateway } from "../support/mod.ts";

interface Rule {
  alert: string;
  expr: string;
}

/** Each sample's value, by its name and labels as they are printed. */
async function scrape(gateway: Gateway): Promise<Map<string, number>> {
  const lines = (await gateway.admin("/metrics")).text.split("\n").filter((line) => /^\w/.test(line));
  return new Map(lines.map((line) => [line.replace(/ \S+$/, ""), Number(line.split(" ").at(-1))]));
}

function waitForSample(gateway: Gateway, series: string, value: number | undefined): Promise<unknown> {
  return eventually(async () => {
    assert.equal((await scrape(gateway)).get(series), value, series);
    return true;
  });
}

Deno.test("metrics", async (t) => {
  await using gateway = await startGateway({
    flows: { orders: `${ORDERS_FLOW}responses: { bad_signature: { status: 403 } }\n` },
    env: { HOOKJET_ALLOW_RETRY_CANCEL: "true" },
  });
  const lane = 'flow="orders",destination="bus"';

  await t.step("are served on the admin listener alone, and counters start at zero", async () => {
    assertReply(await gateway.request("/metrics"), 404, "no_route");
    assert.match(
      (await gateway.admin("/metrics")).headers.get("content-type")!,
      /^text\/plain; version=0\.0\.4/,
    );
    assert.equal((await scrape(gateway)).get('hookjet_requests_total{flow="orders",outcome="busy"}'), 0);
  });

  await t.step("count true outcomes, tries, cancellations and latency", async () => {
    await gateway.deliver({ id: "evt_1" });
    await gateway.deliver({ id: "evt_1" });
    assertReply(await gateway.deliver({ secret: "another" }), 403, "bad_signature");
    await gateway.deliver({ body: "{" });
    const expected = {
      'hookjet_requests_total{flow="orders",outcome="dispatched"}': 1,
      'hookjet_requests_total{flow="orders",outcome="duplicate"}': 1,
      'hookjet_requests_total{flow="orders",outcome="bad_signature"}': 1,
      'hookjet_retry_cancellations_total{flow="orders",outcome="malformed_body"}': 1,
      [`hookjet_tries_total{${lane},result="confirmed"}`]: 1,
      'hookjet_request_duration_seconds_count{flow="orders"}': 4,
      [`hookjet_destination_available{${lane}}`]: 1,
      hookjet_requests_in_flight: 0,
      hookjet_ledger_up: 1,
    };
    for (const samples of await Promise.all([scrape(gateway), scrape(gateway), scrape(gateway)])) {
      assert.deepEqual(
        Object.fromEntries(Object.keys(expected).map((key) => [key, samples.get(key)])),
        expected,
      );
    }
    await waitForSample(gateway, 'hookjet_events_waiting{flow="orders",state="rejected"}', 1);
  });

  await t.step("gain no series from a sender's paths, ids or types", async () => {
    const before = [...(await scrape(gateway)).keys()];
    await gateway.request("/a/path/of/a/stranger");
    await gateway.deliver({ id: "evt_2", body: '{"type":"a.new.type"}' });
    assert.deepEqual([...(await scrape(gateway)).keys()].sort(), before.sort());
  });

  await t.step("an incoming traceparent reaches the message", async () => {
    const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    await gateway.deliver({ headers: { traceparent, tracestate: "shop=1" } });
    const { headers } = (await gateway.nats.messages()).at(-1)!;
    assert.deepEqual([headers.traceparent, headers.tracestate], [traceparent, "shop=1"]);
  });

  await t.step("show a broker outage and its backlog, then the recovery", async () => {
    await gateway.nats.stop();
    await waitForSample(gateway, "hookjet_nats_connected", 0);
    assertReply(await gateway.deliver(), 503, "publish_error");
    await waitForSample(gateway, `hookjet_backlog_deliveries{${lane},configured="true"}`, 1);
    const samples = await scrape(gateway);
    assert.equal(samples.get(`hookjet_destination_available{${lane}}`), 0);
    assert.ok(samples.get(`hookjet_backlog_oldest_age_seconds{${lane},configured="true"}`)! > 0);
    await gateway.nats.start();
    await waitForSample(gateway, `hookjet_backlog_deliveries{${lane},configured="true"}`, 0);
  });

  await t.step("label a backlog that is in no flow, and drop its series when it has gone", async () => {
    const { sql } = gateway.database;
    const series = 'hookjet_backlog_deliveries{flow="old",destination="crm",configured="false"}';
    await sql`insert into hookjet.backlog values (gen_random_uuid(), now() + '1h', now(), 2, 'old', 'crm')`;
    await waitForSample(gateway, series, 1);
    await sql`delete from hookjet.backlog`;
    await waitForSample(gateway, series, undefined);
  });

  await t.step("are all that the alert rules name, and the docs list both", async () => {
    const series = [...(await scrape(gateway)).keys()];
    const docs = await Deno.readTextFile(join(ROOT, "docs/monitoring.md"));
    const rules: Rule[] = parse(await Deno.readTextFile(join(ROOT, "packaging/alerts.yml"))).groups[0].rules;
    assert.ok(rules.length > 0);
    for (const { alert, expr } of rules) {
      assert.ok(docs.includes(`\`${alert}\``), `${alert} is not in the docs`);
      for (const [, name, selector = ""] of expr.matchAll(/(hookjet_\w+)(\{.*?\})?/g)) {
        // The lane that is in no flow has gone again.
        const labels = selector.replace("!=", "=").replace('"false"', '"true"').match(/\w+="\w+"/g) ?? [];
        const found = series.some((one) =>
          one.split("{")[0] === name && labels.every((label) => one.includes(label))
        );
        assert.ok(found, `${alert} reads ${name}${selector}, which does not exist`);
      }
    }
    for (const name of new Set(series.map((one) => one.split("{")[0]!.replace(/_(bucket|sum|count)$/, "")))) {
      assert.ok(docs.includes(`\`${name}\``), `${name} is not in the docs`);
    }
  });

  await t.step("are still served when the ledger cannot be read, without a stale backlog", async () => {
    await gateway.database.sql`alter table hookjet.backlog rename to elsewhere`;
    await waitForSample(gateway, "hookjet_ledger_up", 0);
    assert.deepEqual([...(await scrape(gateway)).keys()].filter((one) => one.includes("backlog")), []);
  });
});
