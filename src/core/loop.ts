import { setTimeout as sleep } from "node:timers/promises";
import { logRepeating } from "./log.ts";
import { errorText } from "./text.ts";

/** Waits `ms`, or less if `signal` aborts. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => {});
}

/** Runs `step` with a pause after each run until `signal` aborts. A step that throws is logged, not fatal. */
export async function repeat(
  name: string,
  pauseMs: number,
  signal: AbortSignal,
  step: () => Promise<void>,
): Promise<void> {
  let lastError: string | undefined;
  while (!signal.aborted) {
    try {
      await step();
      lastError = undefined;
    } catch (thrown) {
      const error = errorText(thrown);
      if (error !== lastError && !signal.aborted) logRepeating(name, "warn", `${name} failed`, { error });
      lastError = error;
    }
    await pause(pauseMs, signal);
  }
}

/** Runs `work` on every item, at most `concurrency` at a time. */
export async function runEach<Item>(
  items: readonly Item[],
  concurrency: number,
  work: (item: Item, index: number) => Promise<void>,
): Promise<void> {
  const queue = items.entries();
  await Promise.all(Array.from({ length: Math.min(concurrency, items.length) }, async () => {
    for (const [index, item] of queue) await work(item, index);
  }));
}
