import { setTimeout as sleep } from "node:timers/promises";
import { type Allowance, growth } from "./growth.ts";
import { readBack } from "./readback.ts";
import { type Report, tally, within } from "./report.ts";
import { REPLY_DEADLINE_MS, Senders } from "./senders.ts";
import { type Stage, type StageOptions, startStage } from "./stage.ts";
import { countRows } from "./summary.ts";
import { memoryMiB, openDescriptors } from "./usage.ts";

const SAMPLES = 240;
const PROGRESS_EVERY = 12;

export interface SoakOptions extends StageOptions {
  seed: number;
  durationMs: number;
  rate: number;
  progress(line: string): void;
}

interface Gauge {
  label: string;
  allowance: Allowance;
  read(): number | Promise<number>;
}

function gaugesOf({ instances, database: { sql } }: Stage): Gauge[] {
  const count = async (rows: PromiseLike<readonly unknown[]>): Promise<number> => (await rows).length;
  return [
    ...instances.flatMap(({ gateway: { child: { pid } } }, index): Gauge[] => [
      {
        label: `instance ${index + 1}, resident MiB`,
        allowance: { share: 0.1, amount: 0 },
        read: () => memoryMiB(pid, "VmRSS"),
      },
      {
        // The senders' pool keeps as many connections as its worst moment needed.
        label: `instance ${index + 1}, sockets and files`,
        allowance: { share: 0.25, amount: 32 },
        read: () => openDescriptors(pid),
      },
    ]),
    {
      label: "advisory locks",
      allowance: { share: 0, amount: 10 },
      read: () => count(sql`select from pg_locks where locktype = 'advisory'`),
    },
    {
      label: "Postgres connections",
      allowance: { share: 0, amount: 2 },
      read: () => count(sql`select from pg_stat_activity where backend_type = 'client backend'`),
    },
  ];
}

/** Steady load with no faults, to see whether anything grows. */
export async function soak(options: SoakOptions): Promise<Report> {
  await using stage = await startStage(options);
  const senders = new Senders(stage, options.seed);
  const series = gaugesOf(stage).map((gauge) => ({ ...gauge, samples: [] as number[] }));
  const startedAt = performance.now();
  const load = senders.run(options.rate, () => performance.now() - startedAt > options.durationMs);

  for (let taken = 1; taken <= SAMPLES; taken++) {
    await sleep(Math.max(0, startedAt + options.durationMs * taken / SAMPLES - performance.now()));
    for (const { samples, read } of series) samples.push(await read());
    if (taken % PROGRESS_EVERY > 0) continue;
    const latest = series.map(({ label, samples }) => `${label} ${samples.at(-1)}`);
    options.progress(`${senders.sent} events; ${latest.join("; ")}`);
  }
  await load;

  return {
    rows: [
      ...countRows(await readBack(stage, { repair: false })),
      within("slowest reply", [senders.slowestReplyMs], REPLY_DEADLINE_MS),
      ...series.map(({ label, samples, allowance }) => growth(label, samples, allowance)),
      { label: "replies", value: tally(senders.outcomes) },
    ],
    problems: stage.problems,
  };
}
