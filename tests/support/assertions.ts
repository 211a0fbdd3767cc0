import assert from "node:assert/strict";
import { eventually } from "./eventually.ts";
import type { Gateway, Reply } from "./gateway.ts";
import { senderIds } from "./streams.ts";

/** Checks one row of the response table. Unless `retryAfter` is given, the header must be absent. */
export function assertReply(
  reply: Reply,
  status: number,
  outcome: string,
  { retryAfter = null }: { retryAfter?: string | null } = {},
): void {
  const describe = (status: number, outcome: string, retryAfter: string | null): string =>
    `${status} ${outcome}, ${retryAfter === null ? "no Retry-After" : `Retry-After ${retryAfter}`}`;
  const actual = describe(reply.status, reply.outcome, reply.retryAfter);
  const expected = describe(status, outcome, retryAfter);
  assert.equal(actual, expected, `Expected ${expected}. Got ${actual}: ${reply.text}`);
}

/** Checks that a consumer gets these events and no others, once each, in any order. */
export async function assertStreamHolds(
  { nats }: Pick<Gateway, "nats">,
  ids: readonly string[],
  stream = "WEBHOOKS",
): Promise<void> {
  assert.deepEqual(senderIds(await nats.messages(stream)).sort(), ids.toSorted());
}

/** Checks that nothing has reached the ledger or the stream. */
export async function assertNoTrace(gateway: Gateway): Promise<void> {
  assert.equal(await gateway.database.count("events"), 0);
  assert.equal(await gateway.database.count("bodies"), 0);
  await assertStreamHolds(gateway, []);
}

/** Waits until every event in the ledger is delivered, then checks that the stream has each of them once. */
export async function assertNothingLostOrRepeated(
  gateway: Gateway,
  acknowledged: readonly string[],
): Promise<void> {
  const { sql } = gateway.database;
  await eventually(async () =>
    (await sql`select from hookjet.events where state <> 'delivered'`).length === 0
  );
  const stored = new Set<string>(
    (await sql`select sender_id from hookjet.events`).map((row) => row.sender_id),
  );
  assert.deepEqual(acknowledged.filter((id) => !stored.has(id)), []);
  await assertStreamHolds(gateway, [...stored]);
}
