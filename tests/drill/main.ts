import process from "node:process";
import { Command, InvalidArgumentError, Option } from "commander";
import { FAULT_KINDS, type FaultKind } from "./faults.ts";
import { flood } from "./flood.ts";
import { type Findings, type PhaseOptions, runPhase } from "./phase.ts";
import { kindsFor } from "./plan.ts";
import { formatReport, passes, type Report } from "./report.ts";
import { soak } from "./soak.ts";
import { summarize } from "./summary.ts";

const DEFAULT_WINDOW_MS = 600_000;
const DEFAULT_RATE = { drill: 1000, long: 1800, soak: 300 };

const LONG_PHASES = [
  { events: 400_000, faults: 80, duplicateWindowMs: DEFAULT_WINDOW_MS },
  { events: 400_000, faults: 85, duplicateWindowMs: 1000 },
  { events: 200_000, faults: 35, duplicateWindowMs: DEFAULT_WINDOW_MS, cluster: true },
];

interface Flags {
  seed: number;
  events: number;
  faults: number;
  kinds?: FaultKind[];
  window: number;
  rate?: number;
  cluster?: true;
  long?: true;
  soak?: number;
  flood?: true;
}

function whole(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("Expected a whole number.");
  return Number(text);
}

function positive(text: string): number {
  if (whole(text) === 0) throw new InvalidArgumentError("Expected a number above zero.");
  return Number(text);
}

function duration(text: string): number {
  const [, amount, unit] = /^([1-9]\d{0,3})(s|m)$/.exec(text) ?? [];
  if (!amount) throw new InvalidArgumentError("Expected seconds or minutes, such as 1s or 20m.");
  return Number(amount) * (unit === "m" ? 60_000 : 1000);
}

function progress(line: string): void {
  console.error(line);
}

async function run(flags: Flags): Promise<Report> {
  const { seed, events, faults, kinds, cluster, window: duplicateWindowMs } = flags;
  if (flags.flood) return await flood({ progress });
  if (flags.soak) {
    const rate = flags.rate ?? DEFAULT_RATE.soak;
    return await soak({ seed, durationMs: flags.soak, rate, cluster, duplicateWindowMs, progress });
  }

  const rate = flags.rate ?? DEFAULT_RATE[flags.long ? "long" : "drill"];
  const phases: Omit<PhaseOptions, "seed" | "rate">[] = flags.long
    ? LONG_PHASES
    : [{ events, faults, kinds, cluster, duplicateWindowMs }];
  const findings: Findings[] = [];
  for (const [index, phase] of phases.entries()) {
    const nats = phase.cluster ? "three NATS nodes" : "one NATS node";
    progress(`seed ${seed + index}: ${nats}, a duplicate window of ${phase.duplicateWindowMs / 1000} s`);
    findings.push(await runPhase({ ...phase, seed: seed + index, rate, progress }));
  }
  return summarize(findings);
}

const SHAPE = ["events", "faults", "kinds"];
const command = new Command("scripts/drill")
  .description("Sends webhooks to two instances while things break, then checks every destination.")
  .option("--seed <number>", "fixes the traffic and the faults", whole, 1)
  .option("--events <count>", "send at least this many", positive, 40_000)
  .option("--faults <count>", "how many faults", whole, 20)
  .option("--kinds <list>", `joined by commas: ${FAULT_KINDS.join(", ")}`, (list) => list.split(","))
  .addOption(
    new Option("--window <duration>", "the duplicate window").argParser(duration).default(
      DEFAULT_WINDOW_MS,
      "10m",
    ),
  )
  .option("--rate <count>", `events a second (default: ${JSON.stringify(DEFAULT_RATE)})`, positive)
  .option("--cluster", "three NATS nodes and three replicas")
  .addOption(
    new Option("--long", "1,000,000 events and 200 faults, in three phases")
      .conflicts([...SHAPE, "window", "cluster", "soak", "flood"]),
  )
  .addOption(
    new Option("--soak <duration>", "steady load; judges growth").argParser(duration).conflicts([
      ...SHAPE,
      "flood",
    ]),
  )
  .addOption(
    new Option("--flood", "1,024 connections that push or trickle 25 MiB").conflicts([
      ...SHAPE,
      "window",
      "cluster",
      "rate",
    ]),
  )
  .addHelpText("after", "\nExample:\n  scripts/drill --seed 7 --window 1s --kinds instance_kill,nats_pause")
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2));

const flags = command.parse().opts<Flags>();
const unusable = flags.kinds?.find((kind) => !kindsFor(flags.cluster).includes(kind));
if (unusable !== undefined) {
  command.error(`"${unusable}" is no fault ${flags.cluster ? "with" : "without"} --cluster. See --help.`);
}

const report = await run(flags);
report.rows.push({ label: "took", value: `${Math.round(performance.now() / 1000)} s` });
console.log(formatReport(report));
process.exit(passes(report) ? 0 : 1);
