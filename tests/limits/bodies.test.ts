// The memory and the time that bodies may take. Both are exact only with the clock stopped, hence no server.
import assert from "node:assert/strict";
import { BodyBuffer, type Lease } from "../../src/ingress/body.ts";
import { StoppedClock } from "./clock.ts";

const KiB = 1024;
const MiB = 1024 * KiB;

interface Upload {
  /** `arriving`, `read`, or the outcome with which it was refused. */
  state: string;
  finish(): Promise<void>;
  release(): void;
}

/** A request that declares `bytes`, and whose body stays open until `finish`. */
function upload(buffer: BodyBuffer, bytes: number): Upload {
  let sender: ReadableStreamDefaultController<Uint8Array>;
  const body = new ReadableStream<Uint8Array>({ start: (controller) => void (sender = controller) });
  const headers = { "content-length": String(bytes) };
  const request = new Request("http://127.0.0.1/", { method: "POST", headers, body });
  const lease = buffer.reserve(request);
  const result: Upload = {
    state: "outcome" in lease ? lease.outcome : "arriving",
    async finish(): Promise<void> {
      sender.close();
      await reading;
    },
    release: () => buffer.release(lease as Lease),
  };
  const reading = "outcome" in lease ||
    buffer.read(request, lease).then((read) =>
      result.state = read instanceof Uint8Array ? "read" : read.outcome
    );
  return result;
}

async function readAll(buffer: BodyBuffer, count: number, bytes: number): Promise<Upload[]> {
  const uploads = Array.from({ length: count }, () => upload(buffer, bytes));
  assert.deepEqual(new Set(uploads.map(({ state }) => state)), new Set(["arriving"]));
  await Promise.all(uploads.map(({ finish }) => finish()));
  return uploads;
}

Deno.test("bodies over 256 KiB hold up to 144 MiB between them", async () => {
  const buffer = new BodyBuffer();
  await readAll(buffer, 5, 25 * MiB);
  assert.equal(upload(buffer, 19 * MiB + 1).state, "busy");
  await readAll(buffer, 1, 19 * MiB);
  assert.equal(upload(buffer, 256 * KiB + 1).state, "busy");
  await readAll(buffer, 1, 256 * KiB);
});

Deno.test("all bodies hold up to 192 MiB, and what is released can be used again", async () => {
  const buffer = new BodyBuffer();
  await readAll(buffer, 6, 24 * MiB);
  await readAll(buffer, 191, 256 * KiB);
  await readAll(buffer, 1, 128 * KiB);
  assert.equal(upload(buffer, 128 * KiB + 1).state, "busy");
  const [last] = await readAll(buffer, 1, 128 * KiB);
  assert.equal(upload(buffer, 1).state, "busy");
  last!.release();
  await readAll(buffer, 1, 128 * KiB);
});

Deno.test("a small body gets in even when unfinished ones have taken all the memory", async () => {
  using clock = new StoppedClock();
  const buffer = new BodyBuffer();
  const strangers = Array.from({ length: 768 }, () => upload(buffer, 256 * KiB));
  await readAll(buffer, 1, 900);
  await clock.advance(0);
  assert.deepEqual(strangers.map(({ state }) => state), ["busy", ...Array(767).fill("arriving")]);
  await clock.advance(15_000);
});

Deno.test("when memory is short, a body gives way once it has been arriving for over 2 s", async () => {
  using clock = new StoppedClock();
  const buffer = new BodyBuffer();
  const [oldest, next] = Array.from({ length: 6 }, () => upload(buffer, 24 * MiB));
  await clock.advance(2000);
  assert.equal(upload(buffer, MiB).state, "busy");
  await clock.advance(1);
  await readAll(buffer, 1, MiB);
  assert.deepEqual([oldest!.state, next!.state], ["busy", "arriving"]);
  await clock.advance(15_000);
});

for (const bytes of [100, MiB]) {
  Deno.test(`a body of ${bytes} bytes has 15 s to arrive`, async () => {
    using clock = new StoppedClock();
    const buffer = new BodyBuffer();
    const [inTime, late] = [upload(buffer, bytes), upload(buffer, bytes)];
    await clock.advance(14_999);
    await inTime.finish();
    assert.deepEqual([inTime.state, late.state], ["read", "arriving"]);
    await clock.advance(1);
    assert.equal(late.state, "body_timeout");
  });
}
