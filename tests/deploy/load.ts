import assert from "node:assert/strict";
import { assertStreamHolds } from "../support/mod.ts";

/** Stops the load, then checks that every request was dispatched and that the stream has each event once. */
export async function assertAllDispatched(gateway, load) {
  await load.stop();
  const others = [...load.results.values()].filter((result) => result.outcome !== "dispatched");
  assert.deepEqual(others.map((result) => result.text ?? String(result.cause ?? result)), []);
  await assertStreamHolds(gateway, [...load.results.keys()]);
}
