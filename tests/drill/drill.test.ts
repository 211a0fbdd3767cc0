import assert from "node:assert/strict";
import { join } from "node:path";
import { type PhaseOptions, runPhase } from "./phase.ts";
import { passes } from "./report.ts";
import { summarize } from "./summary.ts";

const SHORT = { seed: 1, events: 2000, rate: 400, brief: true, duplicateWindowMs: 1000 } satisfies Partial<
  PhaseOptions
>;

function broken(name: string): string {
  return join(import.meta.dirname!, "broken", `${name}.ts`);
}

Deno.test("through crashes and bad links, nothing promised is lost, repeated or altered", async () => {
  const kinds = [
    "instance_kill",
    "nats_kill",
    "nats_acks_dropped",
    "postgres_crash",
    "postgres_replies_dropped",
    "http_replies_dropped",
    "sender_hangups",
  ] as const;
  const { counts, problems, outcomes } = await runPhase({ ...SHORT, kinds, faults: kinds.length });
  const { lost, repeated, altered, unsignedDelivered, httpRepeatsWithAnotherId } = counts;
  assert.deepEqual(problems, []);
  assert.deepEqual([lost, repeated, altered, unsignedDelivered, httpRepeatsWithAnotherId], [0, 0, 0, 0, 0]);
  assert.ok(counts.acknowledged > counts.sent / 2 && counts.forged > 0);
  assert.ok(outcomes.has("publish_error") && outcomes.has("ledger_error"), "the faults were not felt");
});

Deno.test("the drill reports loss from a gateway that answers before it stores", async () => {
  const program = broken("answers_early");
  const findings = await runPhase({ ...SHORT, events: 300, program, kinds: ["postgres_crash"], faults: 1 });
  assert.ok(findings.counts.lost > 0);
  assert.equal(passes(summarize([findings])), false);
});

Deno.test("the drill reports repeats from a gateway that sends no message id", async () => {
  const program = broken("no_message_id");
  const findings = await runPhase({
    ...SHORT,
    events: 300,
    program,
    kinds: ["nats_acks_dropped"],
    faults: 1,
  });
  assert.ok(findings.counts.repeated > 0);
  assert.equal(findings.counts.lost, 0);
  assert.equal(passes(summarize([findings])), false);
});
