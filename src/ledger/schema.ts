import { sql } from "drizzle-orm";
import {
  bigint,
  customType,
  index,
  integer,
  json,
  pgSchema,
  primaryKey,
  text,
  timestamp,
  uuid,
} from "drizzle-orm/pg-core";
import type { Scope } from "../core/access.ts";
import type { ActionKind } from "../core/action.ts";
import type { EventState, Story } from "../core/event.ts";
import type { Outcome } from "../core/outcomes.ts";

export const hookjet = pgSchema("hookjet");

const bytea = customType<{ data: Uint8Array<ArrayBuffer> }>({ dataType: (): string => "bytea" });
const ZONED = { withTimezone: true } as const;

export const migrations = hookjet.table("migrations", {
  version: integer().primaryKey(),
  name: text().notNull(),
  /** The lowest schema version whose binary can still use the ledger after this migration. */
  oldestReader: integer("oldest_reader").notNull(),
  appliedAt: timestamp("applied_at", ZONED).notNull().defaultNow(),
});

export const eventCounter = hookjet.sequence("event_counter");

/**
 * One row per event, written only by whoever holds its advisory lock. The update that follows a smooth
 * delivery changes no indexed column, so Postgres adds no index entry for it.
 */
export const events = hookjet.table("events", {
  id: uuid().primaryKey(),
  /** The millisecond of arrival, shifted left by 20 bits, plus a counter: unique, and in order of time. */
  seq: bigint({ mode: "bigint" }).notNull(),
  receivedAt: timestamp("received_at", ZONED).notNull(),
  updatedAt: timestamp("updated_at", ZONED).notNull(),
  attempt: integer(),
  fingerprint: integer(),
  sizeBytes: integer("size_bytes").notNull(),
  flow: text().notNull(),
  /** The flow and its destinations' names, joined by spaces. One index on it serves both filters. */
  route: text().notNull(),
  senderId: text("sender_id").notNull(),
  type: text(),
  tenant: text(),
  state: text().$type<EventState>().notNull(),
  /** For the index: `state` as the last run left it, but null before that and once delivered. */
  attention: text().$type<EventState>(),
  /** Null until the first run settles. */
  story: json().$type<Story>(),
}, (table) => [
  index("events_route").on(table.route, table.seq),
  index("events_type").on(table.type, table.seq).where(sql`type is not null`),
  index("events_tenant").on(table.tenant, table.seq).where(sql`tenant is not null`),
  index("events_attention").on(table.attention, table.seq).where(sql`attention is not null`),
]);

/** Apart from `events`, so that settling never rewrites a body and pruning one is a delete. */
export const bodies = hookjet.table("bodies", {
  seq: bigint({ mode: "bigint" }).primaryKey(),
  eventId: uuid("event_id").notNull(),
  headers: json().$type<Record<string, string>>().notNull(),
  body: bytea().notNull(),
});

/** Events whose runs began together, until all have settled. A dead session's rows name its orphans. */
export const claims = hookjet.table("claims", {
  session: integer().notNull(),
  number: bigint({ mode: "number" }).notNull(),
  eventIds: uuid("event_ids").array().notNull(),
}, (table) => [primaryKey({ columns: [table.session, table.number] })]);

/** The retry loop's work: a row per open delivery that outlived a run. */
export const backlog = hookjet.table("backlog", {
  eventId: uuid("event_id").notNull(),
  dueAt: timestamp("due_at", ZONED).notNull(),
  receivedAt: timestamp("received_at", ZONED).notNull(),
  sizeBytes: integer("size_bytes").notNull(),
  flow: text().notNull(),
  destination: text().notNull(),
}, (table) => [
  primaryKey({ columns: [table.eventId, table.destination] }),
  index("backlog_due").on(table.flow, table.destination, table.dueAt, table.eventId),
]);

export const quotas = hookjet.table("quotas", {
  flow: text().notNull(),
  key: text().notNull(),
  windowEnd: timestamp("window_end", ZONED).notNull(),
  used: integer().notNull(),
}, (table) => [primaryKey({ columns: [table.flow, table.key] })]);

/** Sampled requests and our replies, for viewing only. */
export const inspections = hookjet.table("inspections", {
  id: bigint({ mode: "number" }).primaryKey().generatedAlwaysAsIdentity(),
  at: timestamp(ZONED).notNull(),
  flow: text().notNull(),
  eventId: uuid("event_id"),
  method: text().notNull(),
  path: text().notNull(),
  headers: json().$type<Record<string, string>>().notNull(),
  /** The start of the body; `sizeBytes` is the length of the whole. */
  body: bytea().notNull(),
  sizeBytes: integer("size_bytes").notNull(),
  outcome: text().$type<Outcome>().notNull(),
  status: integer().notNull(),
  reply: text().notNull(),
}, (table) => [index("inspections_flow").on(table.flow, table.id)]);

/** Who did what to which event. A row is written before its action, and outlives its event's body. */
export const actions = hookjet.table("actions", {
  id: bigint({ mode: "number" }).primaryKey().generatedAlwaysAsIdentity(),
  at: timestamp(ZONED).notNull().defaultNow(),
  eventId: uuid("event_id"),
  flow: text().notNull(),
  actor: text().notNull(),
  kind: text().$type<ActionKind>().notNull(),
  /** The destinations that it touched, joined by spaces. */
  destinations: text(),
  note: text(),
}, (table) => [index("actions_event").on(table.eventId)]);

/** An operator's requests that came with an idempotency key. */
export const operations = hookjet.table("operations", {
  actor: text().notNull(),
  key: text().notNull(),
  requestHash: text("request_hash").notNull(),
  startedAt: timestamp("started_at", ZONED).notNull(),
  /** Renewed while it runs. Once this has passed with no result, the same request may take over. */
  leaseEnd: timestamp("lease_end", ZONED).notNull(),
  result: json(),
}, (table) => [primaryKey({ columns: [table.actor, table.key] })]);

/** Tokens for the API and the console. Revoking one deletes its row. */
export const tokens = hookjet.table("tokens", {
  name: text().primaryKey(),
  /** SHA-256 of the token, which is random enough to need no salt and no slow hash. */
  hash: text().notNull().unique(),
  scopes: json().$type<Scope[]>().notNull(),
  flows: json().$type<string[]>(),
  createdAt: timestamp("created_at", ZONED).notNull().defaultNow(),
  expiresAt: timestamp("expires_at", ZONED),
});

/** Browsers that are signed in to the console, so that a cookie never holds the token itself. */
export const signIns = hookjet.table("sign_ins", {
  hash: text().primaryKey(),
  token: text().notNull().references(() => tokens.name, { onDelete: "cascade" }),
  expiresAt: timestamp("expires_at", ZONED).notNull(),
});

/** Counts for the console's chart, to which every instance adds. */
export const traffic = hookjet.table("traffic", {
  minute: timestamp(ZONED).notNull(),
  flow: text().notNull(),
  accepted: integer().notNull(),
  refused: integer().notNull(),
  failed: integer().notNull(),
  failedTries: integer("failed_tries").notNull(),
}, (table) => [primaryKey({ columns: [table.minute, table.flow] })]);
