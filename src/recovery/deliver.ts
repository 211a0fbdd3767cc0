import type { Flow } from "../config/flow.ts";
import type { Delivery } from "../core/event.ts";
import { dispatch } from "../dispatch/dispatch.ts";
import type { Engine } from "../dispatch/engine.ts";
import type { Hold } from "../ledger/hold.ts";
import { ledgerLost, type Visit } from "./sweep.ts";

/** Dispatches for an operator, which releases the hold, and says what came of it. */
export async function deliver(
  engine: Engine,
  hold: Hold,
  flow: Flow,
  deliveries: readonly Delivery[],
): Promise<Visit> {
  // The second release only reports whether the first was written.
  if (!await dispatch(engine, hold, flow, deliveries) || !await hold.release()) throw ledgerLost();
  const failed = deliveries.find(({ state }) => state !== "delivered");
  if (!failed) return { changed: true };
  const error = failed.errors?.at(-1)?.message ?? "it was not tried";
  return { changed: true, problem: "failed", message: `${failed.name} is ${failed.state}: ${error}` };
}

/** Opens a delivery under the message id that it has, with its whole time for retries before it. */
export function reopen(delivery: Delivery): void {
  delivery.state = "retrying";
  delivery.receipt = undefined;
  delivery.failingSince = undefined;
  delivery.nextTryAt = undefined;
}
