import { Hono } from "hono";
import { gaugeReader } from "./gauges.ts";
import { healthRoutes } from "./health.ts";
import type { Instance } from "./instance.ts";
import { metricsRoutes } from "./metrics.ts";

export function adminApp(instance: Instance): Hono {
  const readGauges = gaugeReader(instance);
  return new Hono().route("/", healthRoutes(instance)).route("/", metricsRoutes(instance, readGauges));
}
