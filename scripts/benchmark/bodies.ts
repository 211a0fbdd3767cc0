import { createRequire } from "node:module";

const definitions: { examples: object[] }[] = createRequire(import.meta.url)("@octokit/webhooks-examples");
const EXAMPLES = definitions.flatMap(({ examples }) => examples);

const SIZES = { "200 B": 200, "0.9 KB": 915, "7.7 KB": 7700, "256 KB": 256_000, "5 MB": 5_000_000 } as const;
export type Size = keyof typeof SIZES | "all 329";

function* objectsIn(value: unknown): Generator<string> {
  if (typeof value !== "object" || value === null) return;
  if (!Array.isArray(value)) yield JSON.stringify(value);
  for (const inner of Object.values(value)) yield* objectsIn(inner);
}

/**
 * Different JSON objects within 10% of a size, from GitHub's example webhooks: whole ones, objects inside them
 * for the small sizes, and runs of them for the large.
 */
export function bodiesOf(size: Size): string[] {
  const whole = EXAMPLES.map((example) => JSON.stringify(example));
  if (size === "all 329") return whole;
  const bytes = SIZES[size];
  if (bytes > 100_000) {
    return [0, 80, 160, 240].map((index) => {
      const events: string[] = [];
      for (let length = 0; length < bytes; length += events.at(-1)!.length) {
        events.push(whole[index++ % whole.length]!);
      }
      return `{"events":[${events}]}`;
    });
  }
  const candidates = bytes > 5000 ? whole : EXAMPLES.flatMap((example) => [...objectsIn(example)]);
  return [...new Set(candidates)].filter(({ length }) => Math.abs(length - bytes) <= bytes / 10);
}
