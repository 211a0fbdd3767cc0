import { setTimeout as sleep } from "node:timers/promises";

type Falsy = false | 0 | "" | null | undefined;

/** Resolves with the first truthy result of `condition`. An error that it throws counts as "not yet". */
export async function eventually<T>(
  condition: () => T | Promise<T>,
  { timeoutMs = 30_000 }: { timeoutMs?: number } = {},
): Promise<Exclude<T, Falsy>> {
  const deadline = performance.now() + timeoutMs;
  for (let waitMs = 5;; waitMs = Math.min(waitMs * 1.5, 100)) {
    let cause: unknown;
    try {
      const result = await condition();
      if (result) return result as Exclude<T, Falsy>;
    } catch (error) {
      cause = error;
    }
    if (performance.now() > deadline) {
      throw new Error(`Still not true after ${timeoutMs} ms: ${condition}`, { cause });
    }
    await sleep(waitMs);
  }
}
