import type { Event, Payload } from "../core/event.ts";
import { column, table } from "./columns.ts";
import type { Connection } from "./connect.ts";
import { EVENT_COLUMNS, type EventRow, toEvent } from "./rows.ts";

export interface Loaded {
  event: Event;
  /** Whether the ledger has the payload, asked for or not. */
  kept: boolean;
  payload?: Payload;
}

type Row = EventRow & Partial<Payload> & { kept: boolean };

const LOAD = `
  select ${EVENT_COLUMNS}, b.seq is not null as kept,
    case when wanted.payload = 1 then b.headers end as headers,
    case when wanted.payload = 1 then b.body end as body
  from ${table("wanted", 1, { id: "uuid", payload: "int" })}
  join hookjet.events e on e.id = wanted.id
  left join hookjet.bodies b on b.seq = e.seq
`;

/** Reads events whose locks are already held, so that it sees all that the last holder committed. */
export async function load(
  sql: Connection,
  group: readonly { id: string; withPayload: boolean }[],
): Promise<Map<string, Loaded>> {
  const rows = await sql.unsafe<Row[]>(LOAD, [
    column(group, ({ id }) => id),
    column(group, ({ withPayload }) => Number(withPayload)),
  ], { prepare: true });
  return new Map(rows.map((row) => [row.id, {
    event: toEvent(row),
    kept: row.kept,
    payload: row.body ? { headers: row.headers!, body: row.body } : undefined,
  }]));
}
