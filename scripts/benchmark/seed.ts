import type { Database } from "../../tests/support/mod.ts";
import { bodiesOf } from "./bodies.ts";

export interface Seed {
  events: number;
  /** Their ages are spread evenly over this many days, and those within `bodyDays` have a body. */
  days: number;
  bodyDays: number;
  /** Gives them types and tenants, as most providers do. One in 100,000 has a rare kind of each. */
  labels: boolean;
}

/** Fills a migrated ledger with delivered events of the flow `bench`, far faster than requests could. */
export async function seed({ sql }: Database, { events, days, bodyDays, labels }: Seed): Promise<void> {
  console.error(`writing ${events.toLocaleString("en")} events`);
  using db = await sql.reserve();
  const indexes = await db`
    select indexname, indexdef from pg_indexes
    where schemaname = 'hookjet' and tablename = 'events' and indexname <> 'events_pkey'
  `;
  const [table] = await db`select reloptions from pg_class where oid = 'hookjet.events'::regclass`;
  for (const { indexname } of indexes) await db.unsafe(`drop index hookjet.${indexname}`);
  // Settled rows fill their pages about this far.
  await db.unsafe(`
    alter table hookjet.events drop constraint events_pkey, set (fillfactor = 70);
    set maintenance_work_mem = '1GB'; set synchronous_commit = off;
  `);

  const samples = bodiesOf("0.9 KB");
  await db`
    insert into hookjet.events (
      id, seq, received_at, updated_at, attempt, size_bytes, flow, route, sender_id, type, tenant, state, attention, story
    )
    select md5(n::text)::uuid, (ms << 20) | (n & 1048575), at, at, 1, 915, 'bench', 'bench one' || extra, 'evt_' || left(md5(n::text), 24),
      case when ${labels} then case when rare then 'rare.type' else 'type.' || n % 40 end end,
      case when ${labels} then case when rare then 'rare_tenant' else 'tenant_' || n % 5000 end end,
      case when rare then 'dismissed' else 'delivered' end, case when rare then 'dismissed' end,
      (
        '{"round":1,"acknowledged":true,"deliveries":[{"name":"one","state":"delivered","round":1,"tries":1,"receipt":{"at":'
        || ms || ',"stream":"BENCH","seq":' || n || '}}'
        || case when rare then ',{"name":"rare","state":"dismissed","round":1,"tries":1}' else '' end
        || '],"attempts":[{"at":' || ms || ',"number":1,"outcome":"dispatched","status":200}]}'
      )::json
    from generate_series(1, ${events}::bigint) as n,
      lateral (select (${Date.now()}::bigint - (${events}::bigint - n) * ${
    days * 86_400_000
  }::bigint / ${events}::bigint) as ms) as m,
      lateral (select to_timestamp(ms / 1000.0::float8) as at, ${labels} and n % 100000 = 1 as rare) as a,
      lateral (select case when rare then ' rare' else '' end as extra) as e
  `;
  await db`
    insert into hookjet.bodies (seq, event_id, headers, body)
    select e.seq, e.id, '{"content-type":"application/json"}', convert_to(samples[1 + e.seq % ${samples.length}::int], 'UTF8')
    from hookjet.events e, (select ${samples}::text[] as samples) as s
    where e.received_at > now() - ${bodyDays}::int * interval '1 day'
  `;

  await db.unsafe(`alter table hookjet.events add primary key (id), set (${table!.reloptions})`);
  for (const { indexdef } of indexes) await db.unsafe(indexdef);
  await db`vacuum analyze`;
  await db`checkpoint`;
}
