import { Buffer } from "node:buffer";
import type { Flow } from "../config/flow.ts";
import { grouped } from "../core/grouped.ts";
import { MAX_HEADER_LENGTH } from "../core/limits.ts";
import { metrics } from "../core/metrics.ts";
import type { Verdict } from "../core/outcomes.ts";
import { printable } from "../core/text.ts";
import { type NewInspection, storeInspections } from "../ledger/inspections.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Reply } from "./reply.ts";

const MAX_WAITING = 100;
const MAX_BODY_BYTES = 64 * 1024;
const MAX_HEADERS = 100;
/** Beyond the credentials that the provider is known to send: a proxy or the user may add others. */
const SECRET_LOOKING =
  /auth|token|secret|signature|hmac|cookie|passw|session|jwt|credential|assertion|(?<!idempotency)-key|apikey/;

export type Inspect = (
  flow: Flow,
  request: Request,
  body: Uint8Array,
  verdict: Verdict,
  reply: Reply,
) => void;

/** Samples verified requests into the ledger, off the request's path. What cannot keep up is dropped and counted. */
export function inspector(ledger: Ledger): Inspect {
  const store = grouped(async (rows: NewInspection[]): Promise<void[]> => {
    await storeInspections(ledger.db, rows);
    return [];
  });
  let waiting = 0;

  return function inspect(flow, request, body, verdict, reply): void {
    if (Math.random() >= (flow.config.inspect?.sample ?? 0)) return;
    const drop = (): void => metrics.anomalies.add(flow.name, "dropped_inspection");
    if (waiting >= MAX_WAITING) return drop();

    const headers = [...request.headers].slice(0, MAX_HEADERS).map(([name, value]) => {
      const hidden = flow.sender.isCredential(name) || SECRET_LOOKING.test(name);
      return [name, hidden ? "[redacted]" : printable(value.slice(0, MAX_HEADER_LENGTH))];
    });
    waiting++;
    store({
      at: new Date(),
      flow: flow.name,
      eventId: verdict.id,
      method: request.method,
      // Without the query, which can hold a token.
      path: new URL(request.url).pathname.slice(0, MAX_HEADER_LENGTH),
      headers: Object.fromEntries(headers),
      body: Buffer.from(body.subarray(0, flow.config.capture_failures ? MAX_BODY_BYTES : 0)),
      sizeBytes: body.length,
      outcome: verdict.outcome,
      status: reply.status,
      reply: printable(Buffer.from(reply.body ?? "").toString()),
    }).catch(drop).finally(() => waiting--);
  };
}
