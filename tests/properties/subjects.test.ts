import assert from "node:assert/strict";
import * as fc from "fast-check";
import * as v from "valibot";
import { covers, subjectPattern, subjectRenderer, templateSchema } from "../../src/destinations/subject.ts";

const RUNS = { seed: 20_270_102, numRuns: 2000 };
const AMQP_ROUTING_KEY_BYTES = 255;

const word = fc.stringMatching(/^[a-zA-Z0-9_-]{1,9}$/);
const words = fc.array(word, { maxLength: 5 });
const template = fc.tuple(words, words).map(([before, after]) => [...before, "{type}", ...after].join("."));
const awkward = fc.constantFrom(..."ab..*># \t\r\n\0{}$é\ud800", "{type}", "$&", "🚀");
const anyText = fc.oneof(
  fc.string({ unit: awkward, maxLength: 400, size: "max" }),
  fc.string({ unit: awkward }),
  fc.string({ unit: "binary" }),
);

/** NATS's rule, as its documentation gives it. */
function matches(pattern: string, subject: string): boolean {
  const tokens = pattern.split(".").map((token) =>
    token === "*" ? "[^.]+" : token === ">" ? ".+" : RegExp.escape(token)
  );
  return new RegExp(`^${tokens.join("\\.")}$`).test(subject);
}

function assertPublishable(subject: string): void {
  for (const token of subject.split(".")) assert.match(token, /^[^*>#\0- \x7f-\uffff]+$/);
  assert.ok(subject.length <= AMQP_ROUTING_KEY_BYTES);
}

Deno.test("any event type gives a subject that can be published, and that the flow's stream takes", async () => {
  await fc.assert(
    fc.property(template, anyText, (template, type) => {
      const subject = subjectRenderer(v.parse(templateSchema, template))(type);
      const [before, after] = template.split("{type}");
      assertPublishable(subject);
      assert.ok(subject.startsWith(before!) && subject.endsWith(after!));
      assert.ok(matches(subjectPattern(template), subject));
    }),
    RUNS,
  );
});

Deno.test("an ordinary event type reaches the subject unchanged", async () => {
  const type = fc.array(word, { minLength: 1, maxLength: 12 }).map((words) => words.join("."));
  await fc.assert(
    fc.property(template, type, (template, type) => {
      assert.equal(subjectRenderer(template)(type), template.replace("{type}", type));
    }),
    RUNS,
  );
});

Deno.test("any text that is accepted as a template gives subjects that can be published", async () => {
  const token = fc.oneof(
    { arbitrary: word, weight: 4 },
    fc.constant("{type}"),
    fc.string({ unit: awkward, maxLength: 2 }),
  );
  const text = fc.array(token, { maxLength: 40 }).map((tokens) => tokens.join("."));
  await fc.assert(
    fc.property(text.filter((text) => v.is(templateSchema, text)), anyText, (template, type) => {
      assertPublishable(subjectRenderer(template)(type));
    }),
    RUNS,
  );
});

Deno.test("one pattern covers another exactly when it matches all that the other does", async () => {
  const pattern = fc.tuple(
    fc.array(fc.constantFrom("a", "b", "*"), { maxLength: 2 }),
    fc.constantFrom("a", "b", "*", ">"),
  )
    .map(([head, last]) => [...head, last].join("."));
  // One more letter and one more token than any pattern has, so every difference has a witness.
  const subjects = ["a", "b", "c"];
  for (const subject of subjects) {
    if (subject.split(".").length < 4) {
      subjects.push(...["a", "b", "c"].map((token) => `${subject}.${token}`));
    }
  }
  await fc.assert(
    fc.property(pattern, pattern, (wide, narrow) => {
      assert.equal(
        covers(wide, narrow),
        subjects.every((subject) => !matches(narrow, subject) || matches(wide, subject)),
      );
    }),
    { ...RUNS, numRuns: 500 },
  );
});
