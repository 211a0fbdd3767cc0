import { desc, eq } from "drizzle-orm";
import type { Action } from "../core/action.ts";
import { column, table } from "./columns.ts";
import type { Database } from "./ledger.ts";
import { actions } from "./schema.ts";

/** Its texts must be printable. */
export type NewAction = Omit<Action, "at">;

const DONE = table("done", 1, {
  event_id: "uuid",
  flow: "text",
  actor: "text",
  kind: "text",
  destinations: "text",
  note: "text",
});
const STORE = `
  insert into hookjet.actions (event_id, flow, actor, kind, destinations, note)
  select event_id, flow, actor, kind, destinations, note from ${DONE}
`;

export async function storeActions(db: Database, group: readonly NewAction[]): Promise<void> {
  await db.$client.unsafe(STORE, [
    column(group, ({ eventId }) => eventId),
    column(group, ({ flow }) => flow),
    column(group, ({ actor }) => actor),
    column(group, ({ kind }) => kind),
    column(group, ({ destinations }) => destinations.join(" ")),
    column(group, ({ note }) => note),
  ], { prepare: true });
}

/** The latest actions on one event, oldest first. */
export async function actionsOn(db: Database, eventId: string, limit: number): Promise<Action[]> {
  const rows = await db.select().from(actions).where(eq(actions.eventId, eventId))
    .orderBy(desc(actions.id)).limit(limit);
  return rows.reverse().map(({ at, actor, kind, flow, destinations, note }) => ({
    at: at.getTime(),
    actor,
    kind,
    flow,
    eventId,
    destinations: destinations?.split(" ") ?? [],
    note: note ?? undefined,
  }));
}
