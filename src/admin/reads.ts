// What the API and the console show, cut down to the caller's flows and scopes.
import * as v from "valibot";
import { mayUseFlow } from "../core/access.ts";
import { recentRefusals, type RefusalRecord } from "../core/refusals.ts";
import {
  findInspection,
  type Inspection,
  type InspectionSummary,
  listInspections,
} from "../ledger/inspection_views.ts";
import {
  countMatches,
  cursorSchema,
  type Filter,
  filterSchema,
  recordAction,
  search,
  type SearchPage,
} from "../recovery/mod.ts";
import { type Caller, requireScope, runHeavy } from "./caller.ts";
import { AdminError, parse } from "./errors.ts";

const LIMIT_HINT = "expected a whole number from 1 to 500";
const limit = v.optional(
  v.pipe(
    v.string(LIMIT_HINT),
    v.digits(LIMIT_HINT),
    v.transform(Number),
    v.minValue(1, LIMIT_HINT),
    v.maxValue(500, LIMIT_HINT),
  ),
  "50",
);
const ROW_NUMBER = /^\d{1,15}$/;
const { flow } = filterSchema.entries;

const eventsQuery = v.strictObject({ ...filterSchema.entries, limit, cursor: v.optional(cursorSchema) });
const refusalsQuery = v.strictObject({ flow });
const inspectionsQuery = v.strictObject({
  flow,
  limit,
  cursor: v.optional(v.pipe(v.string(), v.regex(ROW_NUMBER, "expected the cursor that the last page gave"))),
});

/** A search of bodies reveals them bit by bit, so it counts as reading them. Its text may be personal, and is not kept. */
export async function admitSearch(caller: Caller, filter: Filter): Promise<void> {
  if (filter.text === undefined) return;
  requireScope(caller, "payload");
  await recordAction(caller.instance.engine.ledger, caller.operator, {
    kind: "read_payload",
    flow: flowsAmong(caller, filter.flow)?.join(" ") ?? "*",
    destinations: [],
    note: "searched bodies",
  });
}

export async function findEvents(caller: Caller, query: unknown): Promise<SearchPage> {
  const { limit, cursor, ...filter } = parse(eventsQuery, query);
  await admitSearch(caller, filter);
  const find = (): Promise<SearchPage> =>
    search(caller.instance.engine, caller.operator, filter, { limit, cursor });
  return await (filter.text === undefined ? find() : runHeavy(caller, find));
}

export async function countEvents(caller: Caller, query: unknown): Promise<number> {
  const filter = parse(filterSchema, query);
  await admitSearch(caller, filter);
  return await runHeavy(caller, () => countMatches(caller.instance.engine, caller.operator, filter));
}

/** A request that matched no flow is shown only to a token for every flow, since its path may name one. */
export function findRefusals({ access }: Caller, query: unknown): RefusalRecord[] {
  const { flow: wanted } = parse(refusalsQuery, query);
  return recentRefusals().filter(({ flow }) => mayUseFlow(access, flow) && (wanted?.includes(flow!) ?? true));
}

export async function findInspections(
  caller: Caller,
  query: unknown,
): Promise<{ inspections: InspectionSummary[]; next?: string }> {
  const { flow, limit, cursor } = parse(inspectionsQuery, query);
  const rows = await listInspections(caller.instance.engine.ledger.db, {
    flows: flowsAmong(caller, flow),
    before: cursor === undefined ? undefined : Number(cursor),
    limit: limit + 1,
  });
  return {
    inspections: rows.slice(0, limit),
    next: rows.length > limit ? String(rows[limit - 1]!.id) : undefined,
  };
}

/** With its headers, body and reply. The read is in the action log before they are returned. */
export async function readInspection(caller: Caller, id: string): Promise<Inspection> {
  requireScope(caller, "payload");
  const { ledger } = caller.instance.engine;
  const found = ROW_NUMBER.test(id) && await findInspection(ledger.db, Number(id), caller.access.flows);
  if (!found) {
    throw new AdminError("not_found", "There is no such inspection. Only each flow's latest are kept.");
  }
  await recordAction(ledger, caller.operator, {
    kind: "read_payload",
    flow: found.flow,
    eventId: found.eventId ?? undefined,
    destinations: [],
    note: `inspection ${found.id}`,
  });
  return found;
}

/** Null for every flow. */
function flowsAmong({ access }: Caller, wanted: readonly string[] | undefined): string[] | null {
  return wanted?.filter((flow) => mayUseFlow(access, flow)) ?? access.flows;
}
