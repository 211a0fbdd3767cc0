import { setTimeout as sleep } from "node:timers/promises";
import { eventually } from "../support/mod.ts";
import { CANARY } from "./flows.ts";
import type { Instance } from "./instance.ts";
import type { Senders } from "./senders.ts";
import type { Stage } from "./stage.ts";

export const TAKEOVER_BOUND_MS = 30_000;
const CANARIES = 8;
/** So that the instance wakes after a short duplicate window has forgotten the other's copies. */
const OVERSLEEP_MS = 2500;

/** Freezes an instance that holds events, and returns how long the other took to send them all again. */
export async function freezeUntilTakeover(
  stage: Stage,
  senders: Senders,
  instance: Instance,
): Promise<number> {
  const { canaries } = stage.endpoint;
  const held = await eventually(async () => {
    const events: number[] = [];
    // Apart in time, so that they spread over the instance's connections to Postgres.
    for (; events.length < CANARIES; await sleep(10)) events.push(senders.single(CANARY, instance).event);
    await sleep(200);
    const arrived = events.filter((event) => canaries.get(event) === 1);
    return arrived.length > 0 && arrived;
  }, { timeoutMs: 60_000 });

  let takeoverMs = 0;
  await instance.whileFrozen(async () => {
    const frozenAt = performance.now();
    while (held.some((event) => canaries.get(event) === 1) && takeoverMs < 2 * TAKEOVER_BOUND_MS) {
      await sleep(50);
      takeoverMs = performance.now() - frozenAt;
    }
    await sleep(OVERSLEEP_MS);
  });
  stage.endpoint.release();
  return takeoverMs;
}
