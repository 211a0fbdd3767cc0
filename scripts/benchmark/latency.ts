import { setTimeout as sleep } from "node:timers/promises";
import type { Figures } from "./measure.ts";
import { PATH, requestMaker } from "./requests.ts";
import { createRig, type Program } from "./rig.ts";
import { USUAL } from "./ingestion.ts";
import { type Bench, interleave } from "./suite.ts";

const WARM_UP_SECONDS = 2;

/** Latency at a fixed offered rate, counted from when each request was due, so that a stall is not hidden. */
export async function latency(bench: Bench): Promise<void> {
  const programs: Program[] = ["hookjet", "plain", "relay"];
  const cases = [500, 2000].flatMap((rate) =>
    programs.map((program) => ({ name: `${program}, ${rate}/s`, program, rate }))
  );
  await interleave(
    bench,
    "Fixed rate, 0.9 KB",
    cases.filter(({ program, rate }) => program !== "plain" || rate < 1000),
    (one) => run(bench, one),
  );
}

async function run(
  { postgres, seconds }: Bench,
  { program, rate }: { program: Program; rate: number },
): Promise<Figures> {
  await using stack = new AsyncDisposableStack();
  const gateway = await (await createRig(postgres, { ...USUAL, program }, stack)).start();
  const { next } = requestMaker(USUAL);
  const requests = Array.from({ length: rate * (WARM_UP_SECONDS + seconds) }, next);

  const start = performance.now();
  const replies: Promise<number>[] = [];
  for (const [index, { headers, body }] of requests.entries()) {
    let due = start + index * 1000 / rate;
    if (due > performance.now()) {
      await sleep(Math.max(0, due - performance.now()));
      // The timer's own lateness is not the gateway's.
      due = performance.now();
    }
    replies.push(
      fetch(gateway.url + PATH, { method: "POST", headers, body }).then(async (response) => {
        await response.bytes();
        if (!response.ok) throw new Error(`${program} answered ${response.status}`);
        return performance.now() - due;
      }),
    );
  }
  const times = (await Promise.all(replies)).slice(rate * WARM_UP_SECONDS).sort((a, b) => a - b);
  return {
    "p50 ms": times[Math.floor(times.length * 0.5)]!,
    "p99 ms": times[Math.floor(times.length * 0.99)]!,
  };
}
