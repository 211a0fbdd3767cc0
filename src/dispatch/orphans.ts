import { log } from "../core/log.ts";
import { runEach } from "../core/loop.ts";
import { deadClaims, endFrozenSessions, forgetClaim } from "../ledger/orphans.ts";
import type { Engine } from "./engine.ts";

const CLAIMS_AT_ONCE = 256;
const CLAIM_CONCURRENCY = 8;

/** Moves the unsettled events of dead sessions into the backlog, where the retry loop finds them. */
export async function adoptOrphans(engine: Engine): Promise<void> {
  const { locks, quick } = engine.ledger;
  if (!locks.isReady) return;
  await endFrozenSessions(quick);

  let adopted = 0;
  async function adopt(id: string): Promise<boolean> {
    const hold = await locks.take(id, { withPayload: false });
    if (typeof hold === "string") return hold === "missing";
    if (hold.event.state !== "delivered") adopted++;
    // Releasing writes the backlog. That must be on disk before the claim is forgotten.
    hold.durable = true;
    return await hold.release();
  }

  await runEach(await deadClaims(quick, CLAIMS_AT_ONCE), CLAIM_CONCURRENCY, async (claim) => {
    const results = await Promise.all(claim.eventIds.map((id) => engine.withRoom(0, () => adopt(id))));
    if (results.every(Boolean)) await forgetClaim(quick, claim);
  });
  if (adopted > 0) log("info", "adopted events whose run was cut short", { count: adopted });
}
