import { Hono } from "hono";
import { healthRoutes } from "../admin/health.ts";
import type { Instance } from "../admin/instance.ts";
import type { Flow } from "../config/flow.ts";
import type { Flows } from "../config/flows.ts";
import { logRepeating } from "../core/log.ts";
import { errorText } from "../core/text.ts";
import { inspector } from "./inspect.ts";
import { type Received, receiver } from "./receive.ts";
import { replyTo } from "./reply.ts";
import { report } from "./report.ts";

const NO_ROUTE: Received = {
  verdict: {
    outcome: "no_route",
    message: "No flow is at this path. A flow is served at /hooks/<its name>, or at its `path`.",
  },
};
const BUG: Received = {
  verdict: { outcome: "internal_error", message: "hookjet met a bug. Its log has the details." },
};

export interface Ingress {
  app: Hono;
  /** How many requests have not been answered yet. */
  unanswered(): number;
}

/** The listener that senders call. */
export function ingress(instance: Instance): Ingress {
  const receive = receiver(instance);
  const inspect = inspector(instance.engine.ledger);
  const flowAt = router();
  let unanswered = 0;

  const app = new Hono().route("/", healthRoutes(instance)).all("*", async (c) => {
    const startedAt = performance.now();
    const { raw: request, path } = c.req;
    const flow = flowAt(instance.engine.flows, path);
    let received = NO_ROUTE;
    unanswered++;
    try {
      if (flow) received = await receive(request, flow);
    } catch (error) {
      logRepeating("bug", "error", "a request met a bug", {
        error: errorText(error),
        stack: (error as Error).stack,
      });
      received = BUG;
    }
    unanswered--;

    const { verdict, verified } = received;
    const reply = replyTo(request, flow, verdict, instance.settings);
    report({ request, path, flow, verdict, verified, reply, elapsedMs: performance.now() - startedAt });
    if (verified && flow!.config.inspect) inspect(flow!, request, verified, verdict, reply);
    // So that a client with an open connection moves to another instance.
    const leaving = instance.phase === "leaving" || instance.phase === "draining";
    return new Response(reply.body, {
      status: reply.status,
      headers: leaving ? { ...reply.headers, connection: "close" } : reply.headers,
    });
  });
  return { app, unanswered: () => unanswered };
}

/** Finds the flow with the longest path that is `path` or leads to it, segment by segment. */
function router(): (flows: Flows, path: string) => Flow | undefined {
  let known: Flows | undefined;
  let longestFirst: Flow[] = [];
  let byPath = new Map<string, Flow>();
  return function flowAt(flows: Flows, path: string): Flow | undefined {
    if (flows !== known) {
      known = flows;
      longestFirst = [...flows.values()].sort((a, b) => b.path.length - a.path.length);
      byPath = new Map(longestFirst.map((flow) => [flow.path, flow]));
    }
    return byPath.get(path) ?? longestFirst.find((flow) => path.startsWith(`${flow.path}/`));
  };
}
