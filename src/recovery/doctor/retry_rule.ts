import type { Flow } from "../../config/flow.ts";
import { isSuccess, type Outcome, OUTCOMES, RETRY_RULE } from "../../core/outcomes.ts";

/** Hookdeck takes no more entries than this in one rule. */
const MAX_ENTRIES = 10;
const STATUSES = Array.from({ length: 400 }, (_, index) => 200 + index);

export interface RetryRule {
  type: "retry";
  strategy: "exponential";
  /** In milliseconds. */
  interval: number;
  count: number;
  response_status_codes: string[];
}

/** The statuses after which these flows expect a retry: the response table's, and those that they add. */
export function retryableStatuses(flows: readonly Flow[]): number[] {
  const added = flows.flatMap(({ config: { responses, respond, on_error } }) => [
    // No retry can mend an outcome that may cancel them, whatever its status.
    ...Object.entries(responses).filter(([outcome]) => !("cancel" in OUTCOMES[outcome as Outcome]))
      .map(([, reply]) => reply?.status),
    respond === "upstream" ? undefined : respond?.status,
    on_error?.respond?.status,
  ]);
  return STATUSES.filter((status) =>
    !isSuccess(status) && (isRetried(RETRY_RULE, status) || added.includes(status))
  );
}

/** Reads a rule's list as Hookdeck documents it: codes, ranges, comparisons, and exclusions after `!`. */
export function isRetried(entries: readonly string[] | null | undefined, status: number): boolean {
  const included = entries?.filter((entry) => !entry.startsWith("!")) ?? [];
  if (entries?.some((entry) => entry.startsWith("!") && matches(entry.slice(1), status))) return false;
  return included.length === 0 || included.some((entry) => matches(entry, status));
}

function matches(entry: string, status: number): boolean {
  const [, comparison, first, last = first] =
    /^([<>]=?)?(\d{3})(?:-(\d{3}))?$/.exec(entry.replaceAll(" ", "")) ?? [];
  if (!comparison) return status >= Number(first) && status <= Number(last);
  if (status === Number(first)) return comparison.endsWith("=");
  return comparison.startsWith(">") === status > Number(first);
}

/** Ascending statuses as codes and ranges. Past `most` entries, the nearest neighbours become one range. */
export function statusEntries(statuses: readonly number[], most = Infinity): string[] {
  const ranges = statuses.map((status) => ({ first: status, last: status }));
  while (ranges.length > 1) {
    const gaps = ranges.slice(1).map(({ first }, index) => first - ranges[index]!.last);
    const smallest = Math.min(...gaps);
    if (smallest > 1 && ranges.length <= most) break;
    const index = gaps.indexOf(smallest);
    ranges[index]!.last = ranges.splice(index + 1, 1)[0]!.last;
  }
  return ranges.map(({ first, last }) => first === last ? String(first) : `${first}-${last}`);
}

export function retryRule(statuses: readonly number[]): RetryRule {
  const added = statuses.filter((status) => !isRetried(RETRY_RULE, status));
  const plain = [...RETRY_RULE, ...statusEntries(added)].sort();
  const entries = plain.length <= MAX_ENTRIES ? plain : statusEntries(statuses, MAX_ENTRIES);
  return {
    type: "retry",
    strategy: "exponential",
    interval: 60_000,
    count: 50,
    response_status_codes: entries,
  };
}
