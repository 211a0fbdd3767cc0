import { hash } from "node:crypto";
import type { Flow } from "../config/flow.ts";
import { formatDuration } from "../core/duration.ts";
import { grouped } from "../core/grouped.ts";
import { MAX_QUOTA_KEYS } from "../core/limits.ts";
import { logRepeating } from "../core/log.ts";
import type { Verdict } from "../core/outcomes.ts";
import { errorText } from "../core/text.ts";
import { LEDGER_ERROR } from "../dispatch/arrival.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { type Spending, spendQuotas } from "../ledger/quotas.ts";
import { selectKey } from "../senders/selector.ts";
import type { View } from "../senders/sender.ts";

const LONGEST_RETRY_AFTER_MS = 60_000;

/** Counts a request against its flow's quota. Resolves with a verdict if it may not go on. */
export type QuotaCheck = (flow: Flow, key: string) => Promise<Verdict | undefined>;

/** Undefined if the flow has no quota. */
export function quotaKey({ config: { quota } }: Flow, view: View): string | undefined {
  if (!quota?.key) return quota && "all";
  return hash("sha256", selectKey(quota.key, view), "base64url");
}

export function quotaChecker(ledger: Ledger): QuotaCheck {
  const spend = grouped((group: Spending[]) => spendQuotas(ledger.quick, group));
  const windows = new Map<string, { number: number; keys: Set<string> }>();

  function counterFor(flow: Flow, key: string): string {
    const { per } = flow.config.quota!;
    const number = Math.floor(Date.now() / per);
    let window = windows.get(flow.name);
    if (window?.number !== number) windows.set(flow.name, window = { number, keys: new Set() });
    if (window.keys.size < MAX_QUOTA_KEYS) window.keys.add(key);
    return window.keys.has(key) ? key : "overflow";
  }

  return async function checkQuota(flow: Flow, key: string): Promise<Verdict | undefined> {
    const { limit, per } = flow.config.quota!;
    try {
      const { place, windowLeftMs } = await spend({
        flow: flow.name,
        key: counterFor(flow, key),
        perMs: per,
      });
      if (place <= limit) return undefined;
      return {
        outcome: "quota_exceeded",
        message: `The quota of ${limit} per ${formatDuration(per)} is spent. Send the event again later.`,
        retryAfterSeconds: windowLeftMs <= LONGEST_RETRY_AFTER_MS
          ? Math.max(1, Math.ceil(windowLeftMs / 1000))
          : undefined,
      };
    } catch (error) {
      logRepeating("quota", "error", "cannot count a quota", { error: errorText(error) });
      return LEDGER_ERROR;
    }
  };
}
