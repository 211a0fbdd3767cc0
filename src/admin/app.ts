import { Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { Slots } from "../core/slots.ts";
import { apiRoutes } from "./api.ts";
import type { Admin } from "./caller.ts";
import { assetRoutes } from "./console/assets.ts";
import { consoleRoutes } from "./console/routes.ts";
import { gaugeReader } from "./gauges.ts";
import { healthRoutes } from "./health.ts";
import type { Instance } from "./instance.ts";
import { metricsRoutes } from "./metrics.ts";

/** Half of the connections that the ledger keeps for operators. */
const HEAVY_AT_ONCE = 2;

const SECURE_HEADERS = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    formAction: ["'self'"],
    baseUri: ["'none'"],
    frameAncestors: ["'none'"],
  },
  // With no-referrer, a browser would hide the Origin of the console's own forms.
  referrerPolicy: "same-origin",
  // That is for whoever ends TLS to decide, since it binds every service on the host.
  strictTransportSecurity: false,
  xFrameOptions: "DENY",
});

/** The listener for operators. Actions that are running when `stopping` aborts end after the events in flight. */
export function adminApp(instance: Instance, stopping: AbortSignal): Hono {
  const admin: Admin = {
    instance,
    stopping,
    readGauges: gaugeReader(instance),
    heavy: new Slots(HEAVY_AT_ONCE),
  };
  return new Hono()
    .route("/", healthRoutes(instance))
    .route("/", metricsRoutes(instance, admin.readGauges))
    .use(SECURE_HEADERS)
    .route("/", assetRoutes())
    .use((c, next) => {
      c.header("cache-control", "no-store");
      return next();
    })
    .route("/api", apiRoutes(admin))
    .route("/", consoleRoutes(admin));
}
