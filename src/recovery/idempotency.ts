import { hash } from "node:crypto";
import { printable } from "../core/text.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { beginOperation, finishOperation, leaseOperation } from "../ledger/operations.ts";
import { type Operator, RecoveryError } from "./operator.ts";

const LEASE_MS = 30_000;
const MAX_KEY_LENGTH = 200;

export interface Keyed {
  /** Without one, the work simply runs. */
  key: string | undefined;
  /** The action's name and its input as given. Once parsed, `since: "1h"` would differ every time. */
  request: unknown;
}

/**
 * Runs `work` once per operator and key, and gives a repeat the first result. Work that threw, died or was
 * interrupted may be asked for again: it gets the first `startedAt`, with which a replay carries on.
 */
export async function idempotently<Result extends object>(
  { db }: Ledger,
  operator: Operator,
  { key, request }: Keyed,
  work: (startedAt: number) => Promise<Result>,
): Promise<{ result: Result; repeated: boolean }> {
  if (key === undefined) return { result: await work(Date.now()), repeated: false };
  if (key === "" || key.length > MAX_KEY_LENGTH) {
    throw new RecoveryError("invalid", `An idempotency key has 1 to ${MAX_KEY_LENGTH} characters.`);
  }
  const owned = { actor: printable(operator.name), key: printable(key) };
  const requestHash = hash("sha256", JSON.stringify(request, sortKeys), "hex");
  const { taken, operation } = await beginOperation(db, owned, requestHash, LEASE_MS);
  if (operation && operation.requestHash !== requestHash) {
    throw new RecoveryError(
      "key_reused",
      "This idempotency key was used for another request. Choose a new one.",
    );
  }
  if (operation?.result) return { result: operation.result as Result, repeated: true };
  if (!taken) {
    throw new RecoveryError(
      "in_progress",
      "The request with this idempotency key is still running. Ask again later.",
    );
  }

  // Failing to renew or end a lease only changes how soon a repeat may take over, under the events' locks.
  const lease = (ms: number): Promise<void> => leaseOperation(db, owned, ms).catch(() => {});
  const renewal = setInterval(() => lease(LEASE_MS), LEASE_MS / 3);
  try {
    const result = await work(operation!.startedAt.getTime());
    if (!("interrupted" in result && result.interrupted)) await finishOperation(db, owned, result);
    return { result, repeated: false };
  } finally {
    clearInterval(renewal);
    await lease(0);
  }
}

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => a < b ? -1 : 1));
}
