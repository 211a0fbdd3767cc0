import { Hono } from "hono";
import type { Instance } from "./instance.ts";

/** `/healthz` and `/readyz`. Readiness ignores the brokers, since events are kept while those are down. */
export function healthRoutes(instance: Instance): Hono {
  return new Hono()
    .get("/healthz", (c) => c.json({ status: "ok" }))
    .get("/readyz", (c) => {
      const { phase, engine } = instance;
      if (phase !== "serving") return c.json({ status: phase }, 503);
      return engine.ledger.locks.isReady
        ? c.json({ status: "ready" })
        : c.json({ status: "ledger_error" }, 503);
    });
}
