import { FAULT_KINDS, type FaultKind, FAULTS } from "./faults.ts";
import { Random } from "./random.ts";

const BRIEF_MS = [300, 2000] as const;
/** Across hookjet's timeouts for Postgres, a publish and a reply. */
const LINGERING_MS = [4000, 11_000] as const;
const LINGER_CHANCE = 0.2;
const MAX_STAGGER_MS = 1000;
const ROUND_SIZES = [1, 1, 2, 2, 3];

export interface PlannedFault {
  kind: FaultKind;
  /** From the start of its round. */
  delayMs: number;
  holdMs: number;
  /** Picks the instance or the NATS node. */
  victim: number;
}

export interface PlanOptions {
  seed: number;
  faults: number;
  /** Default: all that the NATS at hand allows. */
  kinds?: readonly FaultKind[];
  cluster?: boolean;
  /** Holds no fault for longer than two seconds. */
  brief?: boolean;
}

export function kindsFor(cluster = false): FaultKind[] {
  return FAULT_KINDS.filter((kind) => FAULTS[kind].only !== (cluster ? "single" : "cluster"));
}

/** Rounds of faults that overlap. They are dealt from shuffled decks, so every kind comes before any repeats. */
export function planRounds(
  { seed, faults, cluster, brief, kinds = kindsFor(cluster) }: PlanOptions,
): PlannedFault[][] {
  const random = new Random(seed, "faults");
  const quick = kinds.filter((kind) => !FAULTS[kind].slow);
  const deck: FaultKind[] = [];
  while (deck.length < faults) deck.push(...random.shuffled(kinds), ...random.shuffled(quick));
  deck.length = faults;

  const rounds: PlannedFault[][] = [];
  while (deck.length > 0) {
    const round: PlannedFault[] = [];
    for (let size = random.pick(ROUND_SIZES); size > 0; size--) {
      const index = deck.findIndex((kind) =>
        round.every((other) => FAULTS[other.kind].target !== FAULTS[kind].target)
      );
      if (index < 0) break;
      const kind = deck.splice(index, 1)[0]!;
      const [least, most] = FAULTS[kind].lingers && !brief && random.chance(LINGER_CHANCE)
        ? LINGERING_MS
        : BRIEF_MS;
      const delayMs = round.length === 0 ? 0 : random.between(0, MAX_STAGGER_MS);
      round.push({ kind, delayMs, holdMs: random.between(least, most), victim: random.between(0, 5) });
    }
    rounds.push(round);
  }
  return rounds;
}
