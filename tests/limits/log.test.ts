import assert from "node:assert/strict";
import { eventually, hookdeck, startGateway } from "../support/mod.ts";

const LINES_PER_WINDOW = 20;
const FLOOD = 300;

Deno.test("refusals cannot flood the log: 20 of a kind are named, and the rest are counted", async () => {
  await using gateway = await startGateway();
  const long = "x".repeat(4000);
  const kinds: Record<string, { count: number; send(n: number): Promise<unknown> }> = {
    bad_method: { count: LINES_PER_WINDOW, send: () => gateway.request("/hooks/orders") },
    not_signed: {
      count: LINES_PER_WINDOW + 1,
      send: () => gateway.deliver({ headers: { "x-hookdeck-signature": null } }),
    },
    // A stranger chooses these paths and ids, and no choice may start a new kind or a long line.
    no_route: { count: FLOOD, send: (n) => gateway.request(`/${n}/${long}`, hookdeck()) },
    bad_signature: { count: FLOOD, send: (n) => gateway.deliver({ id: `${n}${long}`, secret: "a guess" }) },
  };
  for (const { count, send } of Object.values(kinds)) {
    await Promise.all(Array.from({ length: count }, (_, n) => send(n)));
  }

  for (const [outcome, { count }] of Object.entries(kinds)) {
    const lines = await eventually(() => {
      const { logs } = gateway;
      const named = logs.filter((line) => line.outcome === outcome).length;
      const omitted = logs.filter((line) => line.kind?.endsWith(outcome)).reduce(
        (sum, line) => sum + line.omitted,
        0,
      );
      return named + omitted === count && { named, omitted };
    });
    assert.deepEqual(lines, { named: LINES_PER_WINDOW, omitted: count - LINES_PER_WINDOW }, outcome);
  }
  assert.deepEqual(gateway.child.stderr.split("\n").filter((line) => line.length > 1000), []);
});
