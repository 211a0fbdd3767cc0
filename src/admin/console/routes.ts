import { hash } from "node:crypto";
import { type Context, Hono } from "hono";
import { csrf } from "hono/csrf";
import { type Problem, PROBLEMS, readPayload, RecoveryError, story } from "../../recovery/mod.ts";
import { actOnMany, actOnOne } from "../actions.ts";
import { AS_DOWNLOAD } from "../api.ts";
import { type Admin, limitBody, requireScope } from "../caller.ts";
import { AdminError, asAdminError } from "../errors.ts";
import { findTraffic, flowStatuses } from "../overview.ts";
import { findEvents, findInspections, findRefusals, readInspection } from "../reads.ts";
import { bulkPage } from "./bulk_page.ts";
import { VERB_NAMES, VERBS } from "./dialogs.ts";
import { eventPage } from "./event_page.ts";
import { eventsPage } from "./events_page.ts";
import { doorway, layout, type Page } from "./layout.ts";
import { overviewPage } from "./overview_page.ts";
import { type Content, emptyState, link, notice, panel, type Query } from "./parts.ts";
import { inspectionPage, inspectionsPage, refusalsPage } from "./request_pages.ts";
import { type Env, filledIn, formOf, sessionRoutes } from "./session.ts";

const ERROR_TITLES: Record<number, string> = {
  403: "Not allowed",
  404: "Not found",
  503: "Not available just now",
};

export function consoleRoutes(admin: Admin): Hono<Env> {
  const routes = new Hono<Env>();
  routes.onError((thrown, c) => {
    const { status, message } = asAdminError(thrown, admin.instance);
    const title = ERROR_TITLES[status] ?? "That did not work";
    if (!c.var.visitor) return c.html(doorway(title, notice("bad", message)), status);
    const body = panel(emptyState("alert", title, message));
    return c.html(layout(c.var.visitor, { title: `Error ${status}`, body }), status);
  });
  // This checks where a form came from, which also covers signing in. The guard then checks the form's token.
  routes.use(csrf(), limitBody).route("/", sessionRoutes(admin));

  routes.get("/", async (c) => {
    const { visitor } = c.var;
    return show(
      c,
      overviewPage(await flowStatuses(visitor), await findTraffic(visitor, { range: query(c).range })),
    );
  });
  routes.get(
    "/refusals",
    (c) => show(c, refusalsPage(c.var.visitor, query(c), findRefusals(c.var.visitor, query(c)))),
  );
  routes.get("/inspections", async (c) => {
    return show(c, inspectionsPage(c.var.visitor, query(c), await findInspections(c.var.visitor, query(c))));
  });
  routes.post(
    "/inspections/:id",
    async (c) => show(c, inspectionPage(await readInspection(c.var.visitor, c.req.param("id")))),
  );
  addEventRoutes(routes, admin);
  addActionRoutes(routes);
  routes.all("*", () => {
    throw new AdminError("not_found", "The console has no such page.");
  });
  return routes;
}

function addEventRoutes(routes: Hono<Env>, { instance }: Admin): void {
  routes.get("/events", async (c) => {
    const { visitor } = c.var;
    try {
      return show(c, eventsPage(visitor, query(c), await findEvents(visitor, query(c))));
    } catch (error) {
      if (!(error instanceof AdminError)) throw error;
      c.status(error.status);
      return show(c, eventsPage(visitor, query(c), error.message));
    }
  });
  routes.get("/events/:id", async (c) => {
    const { visitor } = c.var;
    const id = c.req.param("id");
    try {
      return show(
        c,
        eventPage(visitor, await story(instance.engine, visitor.operator, id), {
          result: resultIn(query(c)),
        }),
      );
    } catch (error) {
      if (error instanceof RecoveryError && error.kind === "ambiguous") {
        return c.redirect(link("/events", { id }), 303);
      }
      throw error;
    }
  });
  routes.post("/events/:id/payload", async (c) => {
    const { visitor } = c.var;
    requireScope(visitor, "payload");
    const payload = await readPayload(instance.engine, visitor.operator, c.req.param("id"));
    return show(
      c,
      eventPage(visitor, await story(instance.engine, visitor.operator, c.req.param("id")), { payload }),
    );
  });
  routes.post("/events/:id/download", async (c) => {
    requireScope(c.var.visitor, "payload");
    return c.body(
      (await readPayload(instance.engine, c.var.visitor.operator, c.req.param("id"))).body,
      200,
      AS_DOWNLOAD,
    );
  });
}

function addActionRoutes(routes: Hono<Env>): void {
  for (const name of VERB_NAMES) {
    routes.post(`/events/:id/${name}`, async (c) => {
      const id = c.req.param("id");
      const form = await formOf(c);
      const input = { ...optionsIn(form), destination: form.destination };
      const { result } = await actOnOne(c.var.visitor, id, { name, input, key: form.key });
      const outcome = result.examples[0]?.problem ?? (result.changed > 0 ? name : "unchanged");
      return c.redirect(link(`/events/${encodeURIComponent(id)}`, { result: outcome }), 303);
    });
    routes.post(`/bulk/${name}`, async (c) => {
      const form = await formOf(c);
      const { csrf: _csrf, again: _again, acceptDuplicateRisk: _risk, note: _note, confirm, ...filter } =
        form;
      // The confirmation is the key too, so a second click shows the first one's result.
      const key = confirm && hash("sha256", confirm, "base64url");
      const { result } = await actOnMany(c.var.visitor, {
        name,
        input: { ...optionsIn(form), filter, confirm },
        key,
      });
      return show(c, bulkPage(name, filter, form, result));
    });
  }
}

function optionsIn({ again, acceptDuplicateRisk, note }: Query): object {
  return {
    ...again && { again: true },
    ...acceptDuplicateRisk && { acceptDuplicateRisk: true },
    ...note && { note },
  };
}

/** The query names one of a few fixed messages, so a link cannot put words of its own on the page. */
function resultIn({ result = "" }: Query): Content {
  const verb = VERB_NAMES.find((name) => name === result);
  if (verb) return notice("good", `${VERBS[verb].done}.`);
  if (result === "unchanged") {
    return notice(
      "warn",
      "Nothing was left to do. A replay repeats a confirmed destination only if you tick that box.",
    );
  }
  if (result === "failed") return notice("bad", "The replay failed. The timeline has the error.");
  return Object.hasOwn(PROBLEMS, result) && notice("bad", `Not done: ${PROBLEMS[result as Problem]}.`);
}

function query(c: Context): Query {
  return filledIn(new URL(c.req.url).searchParams);
}

function show(c: Context<Env>, page: Page): Response | Promise<Response> {
  return c.html(layout(c.var.visitor, page));
}
