import { lt, sql } from "drizzle-orm";
import { column, table } from "./columns.ts";
import type { Database } from "./ledger.ts";
import { quotas } from "./schema.ts";

export interface Spending {
  flow: string;
  /** Printable and not empty. */
  key: string;
  perMs: number;
}

export interface Spent {
  /** This request's place in its window, from 1. */
  place: number;
  windowLeftMs: number;
}

// Windows are fixed and follow Postgres's clock, so instances agree. Rows are taken in order, against deadlock.
const SPEND = `
  with spent as (
    insert into hookjet.quotas as q (flow, key, window_end, used)
    select flow, key, date_bin(per * interval '1 ms', now(), 'epoch') + per * interval '1 ms', count
    from ${table("wanted", 1, { flow: "text", key: "text", per: "bigint", count: "int" })} order by flow, key
    on conflict (flow, key) do update set
      used = excluded.used + case when q.window_end > now() then least(q.used, 2000000000) else 0 end,
      window_end = case when q.window_end > now() then q.window_end else excluded.window_end end
    returning flow, key, used, window_end
  )
  select flow, key, used, (extract(epoch from window_end - now()) * 1000)::float8 as left_ms,
    set_config('synchronous_commit', 'off', true)
  from spent
`;

/** Counts a group of requests against their quotas, in one statement. */
export async function spendQuotas(db: Database, group: readonly Spending[]): Promise<Spent[]> {
  const nameOf = ({ flow, key }: Omit<Spending, "perMs">): string => `${flow} ${key}`;
  const counters = [...Map.groupBy(group, nameOf).values()];
  const rows = await db.$client.unsafe<(Omit<Spending, "perMs"> & { used: number; left_ms: number })[]>(
    SPEND,
    [
      column(counters, ([first]) => first!.flow),
      column(counters, ([first]) => first!.key),
      column(counters, ([first]) => first!.perMs),
      column(counters, (all) => all.length),
    ],
    { prepare: true },
  );

  const totals = new Map(rows.map((row) => [nameOf(row), row]));
  return group.toReversed().map((spending) => {
    const total = totals.get(nameOf(spending))!;
    return { place: total.used--, windowLeftMs: total.left_ms };
  }).reverse();
}

export async function pruneQuotas(db: Database): Promise<void> {
  await db.delete(quotas).where(sql`(flow, key) in (
    select flow, key from ${quotas} where ${lt(quotas.windowEnd, sql`now()`)} for update skip locked
  )`);
}
