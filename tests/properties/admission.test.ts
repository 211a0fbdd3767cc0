import assert from "node:assert/strict";
import * as fc from "fast-check";
import { setLogLevel } from "../../src/core/log.ts";
import { runRetryLoop } from "../../src/dispatch/retry_loop.ts";
import { createDatabase, eventually } from "../support/mod.ts";
import { DESTINATIONS, type Ending, Model } from "./admission_model.ts";
import { ALL_CONFIRM, Rig } from "./admission_rig.ts";

const SEED = 20_270_102;
const SEQUENCES = 100;

setLogLevel("error");

const ending = fc.constantFrom<Ending>(
  ...Array(8).fill("confirmed"),
  "refused",
  "refused",
  "unanswered",
  "crash",
);
const endings = fc.record({ bus: ending, crm: ending, bank: ending });
const request = fc.record({
  attempt: fc.option(fc.integer({ min: 0, max: 6 }), { nil: undefined, freq: 3 }),
  manual: fc.boolean(),
  rivalled: fc.boolean(),
  endings,
});
const retry = fc.record({ name: fc.constantFrom(...DESTINATIONS), endings });
const steps = fc.array(fc.oneof({ arbitrary: request, weight: 3 }, retry), {
  minLength: 1,
  maxLength: 10,
  size: "max",
});

Deno.test("any sequence of attempts, failures and crashes follows the rules of admission", async (t) => {
  await using database = await createDatabase();
  await using rig = await Rig.start(database);
  const models = new Map<string, Model>();

  await fc.assert(
    fc.asyncProperty(steps, async (steps) => {
      const id = `evt_${models.size}`;
      const model = new Model();
      models.set(id, model);
      for (const step of steps) {
        if ("name" in step) {
          assert.deepEqual(
            await rig.retry(id, step.name, step.endings),
            model.retry(step.name, step.endings),
          );
        } else {
          assert.deepEqual(
            await rig.request(id, step, step.endings, step.rivalled),
            model.request(step, step.endings),
          );
        }
      }
    }),
    { seed: SEED, numRuns: SEQUENCES },
  );

  await t.step("a copy that comes during a try is in flight, on either instance", () => {
    assert.deepEqual(new Set(rig.rivals), new Set(["in_flight"]));
  });

  await t.step("the retry loop then sends exactly what is still owed", async () => {
    const owed = [...models].flatMap(([id, model]) =>
      DESTINATIONS.flatMap((name) => model.retry(name, ALL_CONFIRM).tries.map((place) => `${id} ${place}`))
    );
    const first = rig.tries.length;
    rig.endings = ALL_CONFIRM;
    const stop = new AbortController();
    const loop = runRetryLoop(rig.instance.engine, stop.signal);
    try {
      await eventually(async () => await database.count("claims") + await database.count("backlog") === 0);
    } finally {
      stop.abort();
      await loop;
    }
    assert.notEqual(owed.length, 0);
    assert.deepEqual(
      rig.tries.slice(first).map(({ senderId, place }) => `${senderId} ${place}`).sort(),
      owed.sort(),
    );
  });

  await t.step(
    "each event, destination and round has one message id of its own, and the sender's bytes",
    () => {
      const places = new Set(rig.tries.map(({ senderId, place }) => `${senderId} ${place}`));
      const pairs = new Set(
        rig.tries.map(({ senderId, place, messageId }) => `${senderId} ${place} ${messageId}`),
      );
      assert.equal(pairs.size, places.size);
      assert.equal(new Set(rig.tries.map(({ messageId }) => messageId)).size, places.size);
      assert.ok(rig.tries.some(({ place }) => place.endsWith(":2")), "no sequence reached a second round");
      for (const { senderId, body } of rig.tries) assert.equal(body, JSON.stringify({ order: senderId }));
    },
  );
});
