import { type Counts, NO_COUNTS } from "./checker.ts";
import { type Findings, RESUMPTION_BOUND_MS } from "./phase.ts";
import { none, type Report, type Row, tally, within } from "./report.ts";
import { REPLY_DEADLINE_MS } from "./senders.ts";
import { TAKEOVER_BOUND_MS } from "./takeover.ts";

export function countRows(counts: Counts): Row[] {
  return [
    { label: "sent", value: counts.sent },
    // A gateway that refuses everything loses nothing.
    { label: "acknowledged", value: counts.acknowledged, holds: counts.acknowledged > counts.sent / 2 },
    { label: "refused, but promised as kept", value: counts.kept },
    { label: "delivered", value: counts.delivered },
    none("lost", counts.lost),
    none("repeated in JetStream", counts.repeated),
    none("altered", counts.altered),
    { label: "sent unsigned or forged", value: counts.forged },
    none("unsigned delivered", counts.unsignedDelivered),
    { label: "HTTP repeats", value: counts.httpRepeats },
    none("HTTP repeats with another id", counts.httpRepeatsWithAnotherId),
  ];
}

/** One report for all the phases of a drill. */
export function summarize(phases: readonly Findings[]): Report {
  const counts = { ...NO_COUNTS };
  const outcomes = new Map<string, number>();
  for (const phase of phases) {
    for (const name of Object.keys(counts) as (keyof Counts)[]) counts[name] += phase.counts[name];
    for (const [name, count] of phase.outcomes) outcomes.set(name, (outcomes.get(name) ?? 0) + count);
  }
  const rounds = phases.flatMap(({ rounds }) => rounds);
  const faults = rounds.flat();
  const alone = rounds.filter((round) => round.length === 1).length;
  const byKind = [...Map.groupBy(faults, (kind) => kind)];
  return {
    rows: [
      ...countRows(counts),
      none("internal errors", outcomes.get("internal_error") ?? 0),
      within("slowest reply", phases.map(({ slowestReplyMs }) => slowestReplyMs), REPLY_DEADLINE_MS),
      within("slowest resumption", phases.flatMap(({ resumptionsMs }) => resumptionsMs), RESUMPTION_BOUND_MS),
      within("slowest takeover", phases.flatMap(({ takeoversMs }) => takeoversMs), TAKEOVER_BOUND_MS),
      { label: "faults", value: `${faults.length} (${alone} alone, ${faults.length - alone} overlapping)` },
      { label: "by kind", value: tally(byKind.map(([kind, all]) => [kind, all.length])) },
      { label: "replies", value: tally(outcomes) },
    ],
    problems: phases.flatMap(({ problems }) => problems),
  };
}
