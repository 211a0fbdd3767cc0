import assert from "node:assert/strict";
import * as fc from "fast-check";
import * as v from "valibot";
import { matches, parseWhen, whenSchema } from "../../src/config/when.ts";

const RUNS = { seed: 20_270_102, numRuns: 3000 };

// Few letters, so that patterns often match, and overlap with themselves.
const text = fc.string({ unit: fc.constantFrom(..."aaab.?\\\n*"), maxLength: 6 });
const pattern = fc.string({ unit: fc.constantFrom(..."aaab.?\\***"), maxLength: 5 });
const patterns = fc.array(pattern, { minLength: 1, maxLength: 3 });

function fitsOneOf(patterns: readonly string[], text: string): boolean {
  return patterns.some((pattern) =>
    new RegExp(`^${pattern.split("*").map(RegExp.escape).join(".*")}$`, "s").test(text)
  );
}

function meets(
  when: object,
  event: { type?: string; value?: unknown; headers?: Map<string, string> },
): boolean {
  const json = JSON.stringify(event.value ?? {});
  const view = {
    headers: { get: (name: string) => event.headers?.get(name) ?? null },
    body: new TextEncoder().encode(json),
    value: JSON.parse(json),
    json,
  };
  return matches(parseWhen(v.parse(whenSchema, when)), view, event.type);
}

Deno.test("in a `when` pattern a star stands for any text, and all else for itself", async () => {
  await fc.assert(
    fc.property(patterns, text, (patterns, type) => {
      assert.equal(meets({ type: patterns }, { type }), fitsOneOf(patterns, type));
    }),
    RUNS,
  );
});

Deno.test("a pattern matches whatever is put in place of its stars", async () => {
  const anyText = fc.string({ unit: "binary" });
  await fc.assert(
    fc.property(fc.array(fc.tuple(anyText, anyText)), anyText, (pairs, end) => {
      const pattern = pairs.map(([literal]) => `${literal}*`).join("") + end;
      assert.ok(meets({ type: pattern }, { type: pairs.flat().join("") + end }));
    }),
    { ...RUNS, numRuns: 500 },
  );
});

Deno.test("every key of a `when` must match, and a missing value matches nothing", async () => {
  const maybe = fc.option(text, { nil: undefined });
  await fc.assert(
    fc.property(patterns, patterns, maybe, maybe, (forBody, forHeader, field, header) => {
      const headers = new Map(header === undefined ? [] : [["x-kind", header]]);
      assert.equal(
        meets({ "body.data.kind": forBody, "header.X-Kind": forHeader }, {
          value: { data: { kind: field } },
          headers,
        }),
        field !== undefined && header !== undefined && fitsOneOf(forBody, field) &&
          fitsOneOf(forHeader, header),
      );
    }),
    RUNS,
  );
});

Deno.test("whatever a body holds, a lone star matches only text, numbers and booleans", async () => {
  await fc.assert(
    fc.property(fc.jsonValue(), (kind) => {
      assert.equal(meets({ "body.kind": "*" }, { value: { kind } }), typeof kind !== "object");
    }),
    { ...RUNS, numRuns: 500 },
  );
});
