import type { Context, MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { Access, Scope } from "../core/access.ts";
import type { Slots } from "../core/slots.ts";
import type { Operator } from "../recovery/mod.ts";
import { AdminError } from "./errors.ts";
import type { GaugeReader } from "./gauges.ts";
import type { Instance } from "./instance.ts";

const MAX_REQUEST_BYTES = 1024 * 1024;

/** What the API and the console share. */
export interface Admin {
  instance: Instance;
  readGauges: GaugeReader;
  /** Aborts when the process is told to stop. */
  stopping: AbortSignal;
  /** For work that no index bounds, which must leave Postgres connections for everything else. */
  heavy: Slots;
}

/** One request's view of hookjet, once its token is known. */
export interface Caller extends Admin {
  access: Access;
  operator: Operator;
}

export function callerWith(admin: Admin, access: Access): Caller {
  return { ...admin, access, operator: { name: `token:${access.name}`, flows: access.flows ?? undefined } };
}

export function requireScope({ access }: Pick<Caller, "access">, ...scopes: readonly Scope[]): void {
  const missing = scopes.find((scope) => !access.scopes.includes(scope));
  if (missing) {
    throw new AdminError(
      "forbidden",
      `This needs the ${missing} scope, which the token ${access.name} lacks.`,
    );
  }
}

export function requireStarted({ instance }: Admin): void {
  if (instance.phase === "starting") throw new AdminError("unavailable", "hookjet is waiting for Postgres.");
}

export async function runHeavy<T>({ heavy }: Admin, work: () => Promise<T>): Promise<T> {
  if (!heavy.tryTake()) {
    throw new AdminError(
      "busy",
      "Other bulk actions, counts or body searches are running. Try again shortly.",
    );
  }
  try {
    return await work();
  } finally {
    heavy.give();
  }
}

export const limitBody: MiddlewareHandler = bodyLimit({
  maxSize: MAX_REQUEST_BYTES,
  onError(): never {
    throw new AdminError("too_large", "A request may be 1 MiB at most.");
  },
});

/** The query, with a list where a key is repeated. */
export function queryOf(c: Context): Record<string, string | string[]> {
  return Object.fromEntries(
    Object.entries(c.req.queries()).map((
      [key, values = []],
    ) => [key, values.length === 1 ? values[0]! : values]),
  );
}
