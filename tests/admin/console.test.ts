import assert from "node:assert/strict";
import { eventually, type Reply, senderIds, startReceiver } from "../support/mod.ts";
import { launchChromium, signIn } from "./browser.ts";
import { adminRoutes, makeToken, startTwoFlows } from "./fixture.ts";

const MARKUP = `"'></code></pre></title><img src=x onerror=alert(1)><script>alert(1)</script>`;
const OPEN_ROUTES = /^GET \/(healthz|readyz|metrics|assets\/.*)$| \/sign-in$| \/api\//;

Deno.test("the console", async (t) => {
  let crmStatus = 200;
  await using crm = startReceiver(() => new Response(null, { status: crmStatus }));
  await using gateway = await startTwoFlows(crm);
  const { sql } = gateway.database;
  const token = await makeToken(gateway, "on-call");
  await using browser = await launchChromium();
  const page = await browser.newPage({ baseURL: gateway.adminUrl });
  const complaints: string[] = [];
  page.on("console", (message) => void (message.type() === "error" && complaints.push(message.text())));
  page.on(
    "request",
    (request) => void (request.url().startsWith(gateway.adminUrl) || complaints.push(request.url())),
  );
  const click = (name: string): Promise<void> => page.getByRole("button", { name, exact: true }).click();

  function post(
    path: string,
    fields: Record<string, string>,
    headers: Record<string, string> = {},
  ): Promise<Reply> {
    const body = new URLSearchParams(fields);
    return gateway.admin(path, {
      method: "POST",
      body,
      redirect: "manual",
      headers: { origin: gateway.adminUrl, ...headers },
    });
  }
  function get(path: string, cookie: string): Promise<Reply> {
    return gateway.admin(path, { headers: { cookie }, redirect: "manual" });
  }
  async function session(token: string): Promise<{ cookie: string; csrf: string }> {
    const cookie = (await post("/sign-in", { token })).headers.get("set-cookie")!.split(";")[0]!;
    return { cookie, csrf: /name="csrf" value="(.+?)"/.exec((await get("/events", cookie)).text)![1]! };
  }

  await t.step(
    "signs in, finds a failed event by the sender's id, and replays it to the stream",
    async () => {
      await gateway.deliver({ id: "evt_fine" });
      await (await gateway.nats.manager()).streams.update("WEBHOOKS", { max_msg_size: 1024 });
      const body = JSON.stringify({ filler: "x".repeat(2000) });
      await gateway.deliver({ id: "evt_large", body });
      await gateway.waitForState("evt_large", "failed");
      await (await gateway.nats.manager()).streams.update("WEBHOOKS", { max_msg_size: -1 });

      await page.goto("/events");
      await signIn(page, token);
      await page.getByLabel("Event id").fill("evt_large");
      await click("Search");
      await page.waitForURL(/id=evt_large/);
      await page.locator("tbody a").click();
      await page.getByText("max_msg_size").first().waitFor();
      await click("Replay");
      await click("Replay event");
      await page.getByText("token:on-call replayed it for bus").waitFor();
      assert.equal(await page.locator("h1 .badge").innerText(), "delivered");
      const messages = await gateway.nats.messages();
      assert.deepEqual([senderIds(messages), messages[1]!.text], [["evt_fine", "evt_large"], body]);
    },
  );

  await t.step("counts before it dismisses by filter", async () => {
    crmStatus = 500;
    for (const flow of ["orders", "orders", "payroll"]) await gateway.deliver({ flow });
    const dismissed = async (): Promise<number> =>
      (await sql`select from hookjet.events where state = 'dismissed'`).length;
    await page.goto("/events?flow=orders&state=unfinished");
    await click("Dismiss all");
    await click("Count");
    await page.getByRole("heading", { name: "Dismiss 2 events?" }).waitFor();
    assert.equal(await dismissed(), 0);
    await click("Dismiss 2 events");
    await page.getByRole("heading", { name: "Dismissed 2 events" }).waitFor();
    assert.equal(await dismissed(), 2);
  });

  await t.step("shows a sender's markup as text on every page, and fits a narrow screen", async () => {
    await page.setViewportSize({ width: 360, height: 700 });
    async function assertText(): Promise<void> {
      await page.getByText(MARKUP.slice(2)).first().waitFor();
      assert.equal(await page.locator("script, main img").count(), 0);
      assert.ok(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url());
    }
    const body = `{"n":9007199254740993,"n":${JSON.stringify(`${MARKUP}\u202e`)}}`;
    const { id } = await gateway.deliver({ id: MARKUP, body });
    for (const path of ["/refusals", `/events?${new URLSearchParams({ id: MARKUP })}`, `/events/${id}`]) {
      await page.goto(path);
      await assertText();
    }
    await click("Resolve");
    await page.locator("#resolve").getByLabel("Note").fill(MARKUP);
    await click("Resolve event");
    await page.getByText("Resolved.").waitFor();
    await click("Show payload");
    await page.getByText("token:on-call read the payload").waitFor();
    await assertText();
    assert.match(
      await page.locator("pre").innerText(),
      /"n": 9007199254740993,\n {2}"n": ".*<\/script>\\u202e"/,
    );

    await eventually(async () => (await sql`select from hookjet.inspections where event_id = ${id}`).length);
    await page.goto("/inspections");
    await page.getByRole("button", { name: "Open" }).first().click();
    await assertText();
  });

  await t.step("loads nothing from elsewhere, and breaks none of its own strict policy", async () => {
    await eventually(() => gateway.database.count("traffic"));
    const policy = (await page.goto("/"))!.headers()["content-security-policy"]!;
    assert.ok(await page.locator(".chart rect.accepted").count() > 0);
    assert.match(policy, /^default-src 'none'/);
    assert.doesNotMatch(policy, /unsafe|script/);
    assert.deepEqual(complaints, []);
  });

  const routes = adminRoutes().filter((route) => !OPEN_ROUTES.test(route))
    .map((route) => route.replace(":id", "evt_fine").split(" ") as [string, string]);

  await t.step("sends a stranger to sign in from every route", async () => {
    for (const [method, path] of routes) {
      const { status, headers } =
        await (method === "GET" ? get(path, "hookjet_session=guess") : post(path, {}));
      assert.deepEqual([status, headers.get("location")?.split("?")[0]], [303, "/sign-in"], path);
    }
  });

  await t.step("refuses every form from another origin, or without this sign-in's CSRF token", async () => {
    const [{ cookie, csrf }, other] = [await session(token), await session(token)];
    const elsewhere = { cookie, origin: "https://shop.example", "sec-fetch-site": "same-site" };
    for (const [, path] of routes.filter(([method]) => method === "POST")) {
      const replies = [
        await post(path, {}, { cookie }),
        await post(path, { csrf: other.csrf }, { cookie }),
        await post(path, { csrf: "é".repeat(csrf.length) }, { cookie }),
        await post(path, { csrf }, elsewhere),
      ];
      assert.deepEqual(replies.map(({ status }) => status), [403, 403, 403, 403], path);
    }
    assert.equal((await post("/sign-in", { token }, elsewhere)).status, 403);
    assert.equal((await get("/api/events", cookie)).status, 401);
  });

  await t.step("keeps the token out of its cookie, and returns only to a page of its own", async () => {
    const { headers } = await post("/sign-in", { token, next: "/\\shop.example" });
    assert.equal(headers.get("location"), "/");
    assert.match(headers.get("set-cookie")!, /HttpOnly; SameSite=Lax/);
    assert.ok(!headers.get("set-cookie")!.includes(token));
    const proxied = await post("/sign-in", { token }, {
      origin: "https://hookjet.example",
      "sec-fetch-site": "same-origin",
    });
    assert.match(proxied.headers.get("set-cookie")!, /Secure/);
    assert.equal((await post("/sign-in", { token: "hjt_wrong" })).status, 401);
  });

  await t.step("shows a reader of one flow nothing of another, and lets them do nothing", async () => {
    const { cookie, csrf } = await session(await makeToken(gateway, "reader", ["read"], ["payroll"]));
    for (const [method, path] of routes.filter(([, path]) => path !== "/sign-out")) {
      const { status, text } =
        await (method === "GET" ? get(path, cookie) : post(path, { csrf }, { cookie }));
      assert.equal(status, method === "POST" ? 403 : path.includes("evt_fine") ? 404 : 200, path);
      assert.doesNotMatch(text, /orders/, path);
    }
    assert.equal((await get("/events?text=a", cookie)).status, 403);
  });

  await t.step("ends a sign-in on signing out, on expiry, and when its token is revoked", async () => {
    const [left, expired] = [await session(token), await session(await makeToken(gateway, "brief"))];
    await post("/sign-out", { csrf: left.csrf }, { cookie: left.cookie });
    await sql`update hookjet.sign_ins set expires_at = now() where token = 'brief'`;
    assert.deepEqual([(await get("/", left.cookie)).status, (await get("/", expired.cookie)).status], [
      303,
      303,
    ]);
    await gateway.cli("token", "revoke", "on-call");
    await page.reload();
    assert.equal(new URL(page.url()).pathname, "/sign-in");
  });
});
