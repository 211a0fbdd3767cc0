import { Buffer } from "node:buffer";
import { type Context, Hono, type MiddlewareHandler } from "hono";
import type { Scope } from "../core/access.ts";
import { accessOfToken } from "../ledger/tokens.ts";
import { readPayload, story } from "../recovery/mod.ts";
import { ACTION_NAMES, type ActionName, actOnMany, actOnOne, type Asked, type Done } from "./actions.ts";
import {
  type Admin,
  type Caller,
  callerWith,
  limitBody,
  queryOf,
  requireScope,
  requireStarted,
} from "./caller.ts";
import { AdminError, asAdminError } from "./errors.ts";
import { findTraffic, flowStatuses } from "./overview.ts";
import { countEvents, findEvents, findInspections, findRefusals, readInspection } from "./reads.ts";

type Env = { Variables: { caller: Caller } };

/** A sender's bytes are never given a type that a browser would render. */
export const AS_DOWNLOAD = {
  "content-type": "application/octet-stream",
  "content-disposition": 'attachment; filename="payload"',
};

/** The routes under /api. They take a bearer token and never a cookie, so no other site can ride on a sign-in. */
export function apiRoutes(admin: Admin): Hono<Env> {
  const api = new Hono<Env>();
  api.onError((thrown, c) => {
    const { code, message, status } = asAdminError(thrown, admin.instance);
    if (code === "unauthorized") c.header("www-authenticate", 'Bearer realm="hookjet"');
    return c.json({ error: code, message }, status);
  });
  api.use(authenticate(admin), limitBody);

  const [read, payload] = [needs("read"), needs("payload")];
  api.get("/flows", read, async (c) => c.json({ flows: await flowStatuses(c.var.caller) }));
  api.get("/traffic", read, async (c) => c.json(await findTraffic(c.var.caller, queryOf(c))));
  api.get("/refusals", read, (c) => c.json({ refusals: findRefusals(c.var.caller, queryOf(c)) }));
  api.get("/count", read, async (c) => c.json({ count: await countEvents(c.var.caller, queryOf(c)) }));
  api.get("/events", read, async (c) => c.json(await findEvents(c.var.caller, queryOf(c))));
  api.get("/events/:id", read, async (c) => {
    return c.json(await story(admin.instance.engine, c.var.caller.operator, c.req.param("id")));
  });
  api.get("/events/:id/payload", payload, async (c) => {
    const { body } = await readPayload(admin.instance.engine, c.var.caller.operator, c.req.param("id"));
    return c.body(body, 200, AS_DOWNLOAD);
  });
  api.get("/events/:id/headers", payload, async (c) => {
    const { headers } = await readPayload(admin.instance.engine, c.var.caller.operator, c.req.param("id"));
    return c.json({ headers });
  });
  api.get("/inspections", read, async (c) => {
    const { inspections, next } = await findInspections(c.var.caller, queryOf(c));
    return c.json({ inspections: inspections.map((one) => ({ ...one, at: one.at.getTime() })), next });
  });
  api.get("/inspections/:id", payload, async (c) => {
    const { at, body, ...rest } = await readInspection(c.var.caller, c.req.param("id"));
    return c.json({ ...rest, at: at.getTime(), bodyBase64: Buffer.from(body).toString("base64") });
  });

  for (const name of ACTION_NAMES) {
    api.post(
      `/${name}`,
      needs("replay"),
      async (c) => answer(c, await actOnMany(c.var.caller, await askedIn(c, name)), 200),
    );
    // It reads a whole stream, however few events it is asked about.
    if (name === "reconcile") continue;
    api.post(`/events/:id/${name}`, needs("replay"), async (c) => {
      const done = await actOnOne(c.var.caller, c.req.param("id"), await askedIn(c, name));
      return answer(c, done, done.result.ok ? 200 : 409);
    });
  }

  api.all("*", () => {
    throw new AdminError("not_found", "The API has no such route. Check the method and the path.");
  });
  return api;
}

function authenticate(admin: Admin): MiddlewareHandler<Env> {
  return async (c, next) => {
    const [, token] = /^Bearer +(\S+)$/i.exec(c.req.header("authorization") ?? "") ?? [];
    if (!token) {
      throw new AdminError(
        "unauthorized",
        "Send Authorization: Bearer TOKEN. `hookjet token create NAME` makes one.",
      );
    }
    requireStarted(admin);
    const access = await accessOfToken(admin.instance.engine.ledger.db, token);
    if (!access) throw new AdminError("unauthorized", "The token is unknown, revoked or expired.");
    c.set("caller", callerWith(admin, access));
    await next();
  };
}

function needs(scope: Scope): MiddlewareHandler<Env> {
  return (c, next) => {
    requireScope(c.var.caller, scope);
    return next();
  };
}

async function askedIn(c: Context, name: ActionName): Promise<Asked> {
  // Ignoring ?dryRun=true would do the very thing that the caller meant to avoid.
  if (new URL(c.req.url).search) {
    throw new AdminError("invalid", "An action takes its options in a JSON body, not in the query.");
  }
  try {
    return { name, input: JSON.parse(await c.req.text() || "{}"), key: c.req.header("idempotency-key") };
  } catch {
    throw new AdminError("invalid", "The body is not JSON.");
  }
}

function answer(c: Context, { result, repeated }: Done, status: 200 | 409): Response {
  if (repeated) c.header("idempotent-replayed", "true");
  return c.json(result, status);
}
