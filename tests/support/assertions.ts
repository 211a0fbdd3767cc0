import assert from "node:assert/strict";
import type { Reply } from "./gateway.ts";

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
