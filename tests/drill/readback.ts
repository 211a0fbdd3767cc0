import { setTimeout as sleep } from "node:timers/promises";
import { eventually } from "../support/mod.ts";
import type { Counts } from "./checker.ts";
import { DOOMED, DOOMED_STREAM, STREAM } from "./flows.ts";
import { isFiller } from "./fullness.ts";
import type { Stage } from "./stage.ts";

const DRAIN_TIMEOUT_MS = 120_000;

/** Lets hookjet finish its backlog, then shows every stream to the checker. */
export async function readBack(stage: Stage, { repair }: { repair: boolean }): Promise<Counts> {
  await drain(stage);
  if (repair) {
    const { gateway } = stage.instances[0]!;
    const { code, stderr } = await gateway.cli("reconcile", "--flow", DOOMED.name, "--repair", "--yes");
    if (code > 1) stage.problems.push(`reconcile exited with ${code}: ${stderr.slice(-500)}`);
    await drain(stage);
  }
  for (const stream of [STREAM, DOOMED_STREAM]) await readStream(stage, stream);
  for (const instance of stage.instances) instance.examine();

  const counts = stage.checker.conclude();
  for (const { kind, id, where } of stage.checker.examples) {
    const [row] = await stage.database.sql`select state, story from hookjet.events where sender_id = ${id}`;
    stage.problems.push(`${kind}: ${id} at ${where}; the ledger has ${JSON.stringify(row ?? "no record")}`);
  }
  return counts;
}

/** The ledger only says when to look. What was delivered is judged without it. */
async function drain({ database, problems }: Stage): Promise<void> {
  const giveUpAt = performance.now() + DRAIN_TIMEOUT_MS;
  while (true) {
    const [row] = await eventually(() =>
      database.sql`select count(*)::int from hookjet.events where state in ('running', 'queued', 'retrying')`
    );
    if (row!.count === 0) return;
    if (performance.now() > giveUpAt) return void problems.push(`${row!.count} events were never finished`);
    await sleep(500);
  }
}

// The harness's reader decodes every header and body, which costs too much for a million messages.
async function readStream(stage: Stage, stream: string): Promise<void> {
  const { state } = await stage.jetstream(({ streams }) => streams.info(stream));
  if (state.messages === 0) return;
  const consumer = await stage.jetstream((manager) => manager.jetstream().consumers.get(stream));
  for await (const { subject, data, seq, info } of await consumer.consume({ max_messages: 2000 })) {
    const [, flow, destination] = subject.split(".");
    const storedAt = Math.round(info.timestampNanos / 1e6);
    if (!isFiller(subject)) stage.checker.see({ flow, destination, body: data, storedAt });
    if (seq >= state.last_seq) break;
  }
}
