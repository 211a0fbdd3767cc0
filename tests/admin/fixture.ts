import { Buffer } from "node:buffer";
import { drizzle } from "drizzle-orm/postgres-js";
import { adminApp } from "../../src/admin/app.ts";
import type { Instance } from "../../src/admin/instance.ts";
import { type Scope, SCOPES } from "../../src/core/access.ts";
import { createClient } from "../../src/ledger/connect.ts";
import { createToken } from "../../src/ledger/tokens.ts";
import { type Gateway, type Receiver, type Reply, startGateway } from "../support/mod.ts";

/** A flow whose events reach the stream, and then fail for good unless `crm` answers 2xx. */
function flow(name: string, crm: Receiver): string {
  return `
source: { provider: hookdeck, secret: { env: HOOKDECK_SIGNING_SECRET } }
inspect: { sample: 1 }
deliver:
  - name: bus
    jetstream: { stream: WEBHOOKS, subject: webhooks.${name}, create: true }
  - name: ${name}-crm
    webhook: { url: "${crm.url}", secret: { env: CRM_SECRET }, concurrency: 4 }
    retry: { for: 0s }
`;
}

/** With the flows `orders` and `payroll`. */
export function startTwoFlows(crm: Receiver): Promise<Gateway> {
  return startGateway({
    flows: { orders: flow("orders", crm), payroll: flow("payroll", crm) },
    env: { CRM_SECRET: `whsec_${Buffer.alloc(32, 1).toString("base64")}` },
  });
}

/** Straight into the ledger, which is far cheaper than a process for each. */
export async function makeToken(
  { database }: Gateway,
  name: string,
  scopes: readonly Scope[] = SCOPES,
  flows: string[] | null = null,
): Promise<string> {
  const client = createClient(database.url, "test harness");
  try {
    return (await createToken(drizzle(client), { name, scopes: [...scopes], flows }))!;
  } finally {
    await client.end();
  }
}

/** A GET, or with a body a POST. */
export type Api = (path: string, body?: unknown, headers?: Record<string, string>) => Promise<Reply>;

export function apiOf(gateway: Gateway, token: string): Api {
  return (path, body, headers) =>
    gateway.admin(`/api${path}`, {
      method: body === undefined ? "GET" : "POST",
      headers: { authorization: `Bearer ${token}`, ...headers },
      body: JSON.stringify(body),
    });
}

/** Every route of the admin listener, as "GET /api/events". */
export function adminRoutes(): string[] {
  const { routes } = adminApp({} as Instance, new AbortController().signal);
  return [...new Set(routes.map(({ method, path }) => `${method} ${path}`))].filter((route) =>
    !route.endsWith("*")
  );
}
