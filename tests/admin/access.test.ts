import assert from "node:assert/strict";
import { join } from "node:path";
import { type Scope, SCOPES } from "../../src/core/access.ts";
import { eventually, type Reply, ROOT, startReceiver } from "../support/mod.ts";
import { adminRoutes, type Api, apiOf, makeToken, startTwoFlows } from "./fixture.ts";

interface Case {
  scopes: Scope[];
  body?: object;
  /** Whether a reply tells of the flow payroll. By default, whether it names it or reaches its event. */
  tells?: (reply: Reply) => boolean;
}

const read: Case = { scopes: ["read"] };
const payload: Case = { scopes: ["payload"], tells: ({ status }) => status === 200 };
const matched = ({ json }: Reply): boolean => json.matched > 0;
const one = (scopes: Scope[]): Case => ({ scopes, body: { note: "n", dryRun: true }, tells: matched });
const many = (scopes: Scope[]): Case => ({
  scopes,
  body: { note: "n", filter: { flow: "payroll" } },
  tells: matched,
});

const CASES: Record<string, Case> = {
  "GET /api/flows": read,
  "GET /api/traffic": read,
  "GET /api/refusals": read,
  "GET /api/count": { ...read, tells: ({ json }) => json.count > 1 },
  "GET /api/events": read,
  "GET /api/events/:id": read,
  "GET /api/events/:id/payload": payload,
  "GET /api/events/:id/headers": payload,
  "GET /api/inspections": read,
  "GET /api/inspections/:id": payload,
  "POST /api/events/:id/replay": one(["replay"]),
  "POST /api/events/:id/resolve": one(["replay"]),
  "POST /api/events/:id/dismiss": one(["replay"]),
  "POST /api/events/:id/erase": one(["replay", "payload"]),
  "POST /api/replay": many(["replay"]),
  "POST /api/resolve": many(["replay"]),
  "POST /api/dismiss": many(["replay"]),
  "POST /api/erase": many(["replay", "payload"]),
  "POST /api/reconcile": { ...many(["replay"]), body: { filter: { flow: "payroll" } } },
};

Deno.test("every API route has a case here and a line in the docs", async () => {
  const routes = adminRoutes().filter((route) => route.includes(" /api"));
  assert.deepEqual(routes.toSorted(), Object.keys(CASES).sort());
  const docs = await Deno.readTextFile(join(ROOT, "docs/api.md"));
  assert.deepEqual(routes.filter((route) => !docs.includes(`\`${route}\``)), []);
});

Deno.test("access to the API", async (t) => {
  await using crm = startReceiver(() => new Response(null, { status: 500 }));
  await using gateway = await startTwoFlows(crm);
  const { sql } = gateway.database;
  await gateway.deliver({ id: "evt_shared" });
  const { id } = await gateway.deliver({ id: "evt_shared", flow: "payroll", body: '{"salary":98765}' });
  await gateway.request("/hooks/payroll-v2");
  await sql`insert into hookjet.traffic values (now() - '5m'::interval, 'payroll', 1, 0, 0, 0)`;
  const inspection = await eventually(async () =>
    (await sql`select id from hookjet.inspections where flow = 'payroll'`)[0]
  );

  const as = async (name: string, scopes?: readonly Scope[], flows?: string[]): Promise<Api> =>
    apiOf(gateway, await makeToken(gateway, name, scopes, flows));
  const outsider = await as("outsider", SCOPES, ["orders"]);
  const lacking = new Map<Scope, Api>();
  for (const scope of SCOPES) {
    lacking.set(
      scope,
      await as(`no-${scope}`, SCOPES.filter((other) => other !== scope)),
    );
  }

  for (const [index, [route, { scopes, body, tells }]] of Object.entries(CASES).entries()) {
    await t.step(`${route} refuses no token, the wrong scope and the wrong flow`, async () => {
      const [method, pattern] = route.split(" /api") as [string, string];
      const path = pattern.replace(":id", pattern.startsWith("/inspections") ? inspection.id : id);
      const bare = await gateway.admin(`/api${path}`, { method, body: JSON.stringify(body) });
      assert.deepEqual([bare.status, bare.headers.get("www-authenticate")], [401, 'Bearer realm="hookjet"']);
      assert.equal((await apiOf(gateway, "hjt_wrong")(path, body)).status, 401);
      for (const scope of scopes) assert.equal((await lacking.get(scope)!(path, body)).status, 403, scope);

      const allowed = await (await as(`exact-${index}`, scopes))(path, body);
      const hidden = await outsider(path, body);
      assert.deepEqual(
        [allowed.status, hidden.status],
        [200, pattern.includes(":id") ? 404 : 200],
        allowed.text,
      );
      assert.ok(tells?.(allowed) ?? allowed.text.includes("payroll"), allowed.text);
      assert.ok(!tells?.(hidden) && !hidden.text.includes("payroll"), hidden.text);
    });
  }

  await t.step(
    "asking for another flow by name, text, destination or a shared id reveals nothing",
    async () => {
      for (const query of ["flow=payroll", "text=98765", "destination=payroll-crm", `id=${id}`]) {
        assert.deepEqual((await outsider(`/events?${query}`)).json, { events: [] }, query);
        assert.deepEqual((await outsider(`/count?${query}`)).json, { count: 0 }, query);
      }
      assert.deepEqual((await outsider("/inspections?flow=payroll")).json, { inspections: [] });
      assert.deepEqual((await outsider("/refusals?flow=payroll")).json, { refusals: [] });
      assert.equal((await outsider("/events/evt_shared")).json.flow, "orders");
      const hint = await outsider("/replay", { filter: { destination: "payrol-crm" } });
      assert.deepEqual([hint.status, hint.text.includes("payroll")], [400, false]);
    },
  );

  await t.step("a confirmation from a wider token does not widen a narrow one", async () => {
    const request = { filter: { flow: "payroll" } };
    const { confirm } = (await lacking.get("read")!("/dismiss", request)).json;
    assert.equal((await outsider("/dismiss", { ...request, confirm })).json.changed, 0);
    assert.equal((await outsider(`/events/${id}/dismiss`, {})).status, 404);
    assert.deepEqual([...await sql`select kind from hookjet.actions where kind <> 'read_payload'`], []);
  });

  await t.step("searching bodies needs the payload scope, in a list, a count or an action", async () => {
    const api = lacking.get("payload")!;
    const replies = [
      await api("/events?text=9"),
      await api("/count?text=9"),
      await api("/replay", { filter: { text: "9" } }),
    ];
    assert.deepEqual(replies.map(({ status }) => status), [403, 403, 403]);
    for (const path of ["/events", `/events/${id}`, "/inspections", "/refusals"]) {
      assert.doesNotMatch((await api(path)).text, /salary/);
    }
  });

  await t.step("a token is printed once, stored hashed, and ends when it expires or is revoked", async () => {
    const created = await gateway.cli(
      "token",
      "create",
      "billing",
      "--scope",
      "read,replay",
      "--flow",
      "orders",
      "--expires",
      "1d",
    );
    const token = created.stdout.trim();
    const api = apiOf(gateway, token);
    assert.deepEqual((await api("/flows")).json.flows.map(({ name }: { name: string }) => name), ["orders"]);
    const listed = (await gateway.json("token", "list")).find(({ name }) => name === "billing");
    assert.deepEqual([listed.scopes, listed.flows], [["read", "replay"], ["orders"]]);
    assert.ok(!JSON.stringify([listed, await sql`select * from hookjet.tokens`]).includes(token.slice(4)));

    await sql`update hookjet.tokens set expires_at = now() where name = 'billing'`;
    assert.equal((await api("/flows")).status, 401);
    assert.equal((await gateway.cli("token", "revoke", "outsider")).code, 0);
    assert.equal((await outsider("/flows")).status, 401);
  });

  await t.step("token exits 1 on a name that is taken, and 2 on a misspelt scope", async () => {
    const taken = await gateway.cli("token", "create", "billing");
    const misspelt = await gateway.cli("token", "create", "other", "--scope", "raed");
    assert.deepEqual([taken.code, taken.stdout, misspelt.code], [1, "", 2]);
    assert.match(misspelt.stderr, /Did you mean "read"/);
  });
});
