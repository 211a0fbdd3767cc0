// Signing in and out, and the guard in front of every other page.
import { Buffer } from "node:buffer";
import { createHmac, timingSafeEqual } from "node:crypto";
import { type Context, Hono, type MiddlewareHandler } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { log, logRepeating } from "../../core/log.ts";
import { accessOfSignIn, accessOfToken, endSignIn, startSignIn } from "../../ledger/tokens.ts";
import { type Admin, type Caller, callerWith, requireScope, requireStarted } from "../caller.ts";
import { forgedForm } from "../errors.ts";
import { signInPage } from "./layout.ts";
import { link, type Query } from "./parts.ts";

const COOKIE = "hookjet_session";
const SIGN_IN_SECONDS = 12 * 3600;
/** A second slash or a backslash would make a browser read the rest as another host. */
const LOCAL_PATH = /^\/(?![/\\])[!-~]*$/;

export interface Visitor extends Caller {
  /** Every form carries this, which no other site can know. */
  csrf: string;
}

export type Env = { Variables: { visitor: Visitor } };

/** A form's fields that were filled in. */
export async function formOf(c: Context): Promise<Query> {
  return filledIn(new URLSearchParams(await c.req.text()));
}

export function filledIn(fields: URLSearchParams): Query {
  return Object.fromEntries(
    [...fields].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value),
  );
}

export function sessionRoutes(admin: Admin): Hono<Env> {
  const routes = new Hono<Env>();
  routes.get("/sign-in", (c) => c.html(signInPage(c.req.query("next"))));
  routes.post("/sign-in", async (c) => {
    requireStarted(admin);
    const { db } = admin.instance.engine.ledger;
    const { token = "", next } = await formOf(c);
    const access = await accessOfToken(db, token);
    if (!access) {
      logRepeating("sign-in", "warn", "console sign-in refused");
      return c.html(signInPage(next, "That token is unknown, revoked or expired."), 401);
    }
    if (!access.scopes.includes("read")) {
      return c.html(signInPage(next, "The console needs a token with the read scope."), 403);
    }
    setCookie(c, COOKIE, await startSignIn(db, access, SIGN_IN_SECONDS * 1000), {
      httpOnly: true,
      // Not Strict, so that a link from an alert or a chat opens its page. No GET changes an event.
      sameSite: "Lax",
      // The listener speaks plain HTTP, so only the browser knows whether a proxy put TLS in front.
      secure: c.req.header("origin")?.startsWith("https:"),
      maxAge: SIGN_IN_SECONDS,
    });
    log("info", "console sign-in", { token: access.name });
    return c.redirect(next && LOCAL_PATH.test(next) ? next : "/", 303);
  });

  routes.use(guard(admin));
  routes.post("/sign-out", async (c) => {
    await endSignIn(admin.instance.engine.ledger.db, deleteCookie(c, COOKIE)!);
    return c.redirect("/sign-in", 303);
  });
  return routes;
}

function guard(admin: Admin): MiddlewareHandler<Env> {
  return async (c, next) => {
    requireStarted(admin);
    const secret = getCookie(c, COOKIE);
    const access = secret && await accessOfSignIn(admin.instance.engine.ledger.db, secret);
    const isRead = c.req.method === "GET" || c.req.method === "HEAD";
    if (!access) {
      const { pathname, search } = new URL(c.req.url);
      return c.redirect(
        link("/sign-in", { next: isRead && pathname !== "/" ? pathname + search : undefined }),
        303,
      );
    }
    requireScope({ access }, "read");
    const csrf = createHmac("sha256", secret).update("csrf").digest("base64url");
    c.set("visitor", { ...callerWith(admin, access), csrf });
    if (!isRead) {
      const given = Buffer.from((await formOf(c)).csrf ?? "");
      if (given.length !== csrf.length || !timingSafeEqual(given, Buffer.from(csrf))) throw forgedForm();
    }
    await next();
  };
}
