import { Hono } from "hono";
import { healthRoutes } from "./health.ts";
import type { Instance } from "./instance.ts";

export function adminApp(instance: Instance): Hono {
  return new Hono().route("/", healthRoutes(instance));
}
