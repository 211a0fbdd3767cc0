import { hash } from "node:crypto";
import { Hono } from "hono";
import base from "./base.css" with { type: "text" };
import controls from "./controls.css" with { type: "text" };
import logo from "./logo.svg" with { type: "text" };
import overview from "./overview.css" with { type: "text" };
import pages from "./pages.css" with { type: "text" };
import parts from "./parts.css" with { type: "text" };

interface Asset {
  path: string;
  type: string;
  text: string;
}

/** Its path changes with its content, so browsers may keep it for ever. */
function asset(extension: string, type: string, text: string): Asset {
  return { path: `/assets/${hash("sha256", text, "hex").slice(0, 12)}.${extension}`, type, text };
}

export const STYLES: Asset = asset(
  "css",
  "text/css; charset=utf-8",
  [base, controls, parts, overview, pages].join("\n"),
);
export const LOGO: Asset = asset("svg", "image/svg+xml", logo);

export function assetRoutes(): Hono {
  const routes = new Hono();
  for (const { path, type, text } of [STYLES, LOGO]) {
    routes.get(
      path,
      (c) => c.body(text, 200, { "content-type": type, "cache-control": "max-age=31536000, immutable" }),
    );
  }
  return routes;
}
