import type { Outcome } from "./outcomes.ts";

/** A request that got no 2xx. Unverified ones never reach the ledger, so this list is their only trace. */
export interface RefusalRecord {
  at: number;
  /** Undefined if no flow is at the path. */
  flow?: string;
  /** Printable and bounded, like every text here. */
  path: string;
  outcome: Outcome;
  status: number;
  message?: string;
  deliveryId?: string;
  id?: string;
}

const KEPT_PER_KIND = 20;

// Kept by flow and outcome, so that a flood of one kind does not push out the others.
const kinds = new Map<string, RefusalRecord[]>();

export function recordRefusal(refusal: RefusalRecord): void {
  const kind = `${refusal.flow} ${refusal.outcome}`;
  const list = kinds.get(kind) ?? [];
  kinds.set(kind, list);
  if (list.push(refusal) > KEPT_PER_KIND) list.shift();
}

/** This process's latest refusals, newest first. */
export function recentRefusals(): RefusalRecord[] {
  return [...kinds.values()].flat().sort((a, b) => b.at - a.at);
}
