import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { hookdeckSignature, startGateway, startPostgres } from "../support/mod.ts";
import { none, type Report, tally, within } from "./report.ts";
import { REPLY_DEADLINE_MS } from "./senders.ts";
import { memoryMiB } from "./usage.ts";

const CONNECTIONS = 1024;
const BODY_BYTES = 25 * 1024 * 1024;
const MEMORY_BOUND_MIB = 1024;
/** Of each wave. Longer than the read deadline, so that it is met too. */
const WAVE_MS = 20_000;
const RECONNECT_MS = 1000;
const SMALL_SENDERS = 4;
const SMALL_PAUSE_MS = 50;

const PIECE = new Uint8Array(64 * 1024).fill(0x20);

interface Manner {
  /** With no declared length, so that it cannot be refused by its headers. */
  chunked: boolean;
  /** After this many bytes, it sends one byte a second. */
  fastBytes: number;
}

const PUSH = [{ chunked: false, fastBytes: BODY_BYTES }, { chunked: true, fastBytes: BODY_BYTES }];
const TRICKLE = [0, BODY_BYTES - PIECE.length].flatMap((fastBytes) =>
  [false, true].map((chunked) => ({ chunked, fastBytes }))
);
const WAVES: Record<string, Manner[]> = { pushing: PUSH, trickling: TRICKLE, both: [...PUSH, ...TRICKLE] };

/** Strangers with huge bodies crowd one instance, while a real sender goes on with small ones. */
export async function flood(options: { program?: string; progress(line: string): void }): Promise<Report> {
  await using postgres = await startPostgres({ durable: true });
  await using database = await postgres.createDatabase();
  await using gateway = await startGateway({ database, program: options.program });
  const port = Number(new URL(gateway.url).port);
  const ends = new Map<string, number>();
  const small = { sent: 0, failed: 0, slowestMs: 0 };

  async function sendSmall(signal: AbortSignal): Promise<void> {
    for (; !signal.aborted; await sleep(SMALL_PAUSE_MS)) {
      const startedAt = performance.now();
      small.sent++;
      if ((await gateway.deliver()).outcome !== "dispatched") small.failed++;
      small.slowestMs = Math.max(small.slowestMs, performance.now() - startedAt);
    }
  }

  async function sendHuge(manner: Manner, signal: AbortSignal): Promise<void> {
    for (; !signal.aborted; await sleep(RECONNECT_MS)) {
      const end = await upload(port, manner, signal);
      ends.set(end, (ends.get(end) ?? 0) + 1);
    }
  }

  for (const [name, manners] of Object.entries(WAVES)) {
    const signal = AbortSignal.timeout(WAVE_MS);
    await Promise.all([
      ...Array.from({ length: SMALL_SENDERS }, () => sendSmall(signal)),
      ...Array.from(
        { length: CONNECTIONS },
        (_, index) => sendHuge(manners[index % manners.length]!, signal),
      ),
    ]);
    options.progress(`${CONNECTIONS} connections ${name}: peak ${memoryMiB(gateway.child.pid, "VmHWM")} MiB`);
  }

  const peakMiB = memoryMiB(gateway.child.pid, "VmHWM");
  const stored = (await gateway.nats.messages()).length;
  return {
    rows: [
      {
        label: "peak memory",
        value: `${peakMiB} MiB (bound ${MEMORY_BOUND_MIB} MiB)`,
        holds: peakMiB < MEMORY_BOUND_MIB,
      },
      { label: "small signed requests", value: small.sent },
      none("of which failed", small.failed),
      { label: "messages in the stream", value: stored, holds: stored === small.sent },
      within("slowest small reply", [small.slowestMs], REPLY_DEADLINE_MS),
      { label: "huge requests, by how they ended", value: tally(ends) },
    ],
    problems: [],
  };
}

/** Sends one huge body with a wrong signature. It ignores any reply, and stops only when it is cut off or done. */
async function upload(port: number, { chunked, fastBytes }: Manner, signal: AbortSignal): Promise<string> {
  const socket = connect({ host: "127.0.0.1", port });
  let end = "cut off";
  socket.on("error", () => {});
  socket.once("data", (reply) => end = `status ${reply.toString("latin1", 9, 12)}`);
  const stop = (): void => void socket.destroy();
  signal.addEventListener("abort", stop);

  await write(
    socket,
    "POST /hooks/orders HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\n" +
      `x-hookdeck-eventid: huge\r\nx-hookdeck-signature: ${hookdeckSignature("another body")}\r\n` +
      `${chunked ? "transfer-encoding: chunked" : `content-length: ${BODY_BYTES}`}\r\n\r\n`,
  );
  for (let sent = 0; sent < BODY_BYTES && socket.writable;) {
    const piece = sent < fastBytes ? PIECE : PIECE.subarray(0, 1);
    if (chunked) socket.write(`${piece.length.toString(16)}\r\n`);
    await write(socket, piece);
    if (chunked) socket.write("\r\n");
    sent += piece.length;
    if (piece !== PIECE) await sleep(1000);
  }
  if (chunked && socket.writable) await write(socket, "0\r\n\r\n");
  if (socket.writable && socket.bytesRead === 0) await once(socket, "data", { signal }).catch(() => {});
  signal.removeEventListener("abort", stop);
  stop();
  return end;
}

function write(socket: Socket, data: string | Uint8Array): Promise<unknown> {
  return new Promise((resolve) => socket.write(data, resolve));
}
