import assert from "node:assert/strict";
import { Checker, type Copy, NO_COUNTS } from "./checker.ts";
import { FLOWS } from "./flows.ts";
import { growth } from "./growth.ts";
import type { Findings } from "./phase.ts";
import { kindsFor, planRounds } from "./plan.ts";
import { bodyOf, Fate, SenderRecord } from "./record.ts";
import { passes } from "./report.ts";
import { summarize } from "./summary.ts";

Deno.test("the checker tells each kind of broken promise from the others", () => {
  const record = new SenderRecord();
  const checker = new Checker(record);
  const flow = FLOWS.find(({ name }) => name === "customers")!;
  function sent(fate: Fate, ...copies: (Partial<Copy> & { text?: (body: string) => string })[]): void {
    const events = record.add(flow);
    record.mark(events, fate);
    for (const { text = String, ...copy } of copies) {
      const body = new TextEncoder().encode(text(bodyOf(events[0]!)));
      checker.see({ flow: flow.name, destination: "bus", body, ...copy });
    }
  }
  const bus = {};
  const http = { destination: "http", httpId: "one" };

  sent(Fate.acknowledged, bus, http);
  sent(Fate.unanswered);
  sent(Fate.acknowledged, bus);
  sent(Fate.kept, http);
  sent(Fate.acknowledged, bus, bus, http);
  sent(Fate.acknowledged, bus, http, http, { ...http, httpId: "two" });
  sent(Fate.unanswered, { text: (body) => JSON.stringify(JSON.parse(body)) }, { flow: "orders" }, {
    text: () => "",
  });
  sent(Fate.forged, bus);
  assert.deepEqual(checker.conclude(), {
    sent: 7,
    acknowledged: 4,
    kept: 1,
    delivered: 3,
    lost: 2,
    repeated: 1,
    altered: 3,
    forged: 1,
    unsignedDelivered: 1,
    httpRepeats: 2,
    httpRepeatsWithAnotherId: 1,
  });
});

Deno.test("any one broken promise or bound fails a drill", () => {
  const counts = { ...NO_COUNTS, sent: 10, acknowledged: 10, httpRepeats: 1 };
  const good: Findings = {
    counts,
    rounds: [],
    outcomes: new Map(),
    slowestReplyMs: 10_000,
    resumptionsMs: [5000],
    takeoversMs: [30_000],
    problems: [],
  };
  const faults: Partial<Findings>[] = [
    ...["lost", "repeated", "altered", "unsignedDelivered", "httpRepeatsWithAnotherId"]
      .map((name) => ({ counts: { ...counts, [name]: 1 } })),
    { counts: { ...counts, acknowledged: 0 } },
    { outcomes: new Map([["internal_error", 1]]) },
    { slowestReplyMs: 10_001 },
    { resumptionsMs: [5001] },
    { takeoversMs: [30_001] },
    { problems: ["an instance died"] },
  ];
  assert.ok(passes(summarize([good, good])));
  assert.deepEqual(faults.filter((fault) => passes(summarize([good, { ...good, ...fault }]))), []);
});

Deno.test("a soak forgives a warm-up and a spike, but not a steady rise", () => {
  const holds = (samples: number[]): unknown => growth("memory", samples, { share: 0.1, amount: 0 }).holds;
  assert.equal(holds([10, 50, 90, 100, 100, 100, 100, 100, 100, 100, 900, 100]), true);
  assert.equal(holds(Array.from({ length: 12 }, (_, index) => 100 + 2 * index)), false);
});

Deno.test("a seed fixes the faults, and they cover every kind, alone and overlapping", () => {
  const plan = planRounds({ seed: 1, faults: 40 });
  assert.deepEqual(planRounds({ seed: 1, faults: 40 }), plan);
  assert.notDeepEqual(planRounds({ seed: 2, faults: 40 }), plan);
  assert.equal(plan.flat().length, 40);
  assert.deepEqual(new Set(plan.flat().map(({ kind }) => kind)), new Set(kindsFor()));
  assert.deepEqual(new Set(plan.map((round) => round.length)), new Set([1, 2, 3]));
});
