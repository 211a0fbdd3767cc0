import { randomInt } from "node:crypto";

// Below the range that the kernel hands to outgoing connections, so a stopped server finds its port free again.
const FIRST_PORT = 12_000;
const PORT_COUNT = 10_000;

// Listening on a port's twin, PORT_COUNT higher, reserves it against every other process that uses this file.
const reservations: Deno.Listener[] = [];

function tryListen(port: number): Deno.Listener | undefined {
  try {
    return Deno.listen({ hostname: "127.0.0.1", port });
  } catch (error) {
    if (error instanceof Deno.errors.AddrInUse) return undefined;
    throw error;
  }
}

export function isFree(port: number): boolean {
  using listener = tryListen(port);
  return listener !== undefined;
}

/** A loopback port that nothing listens on, reserved until this test file or script ends. */
export function freePort(): number {
  for (let tries = 0; tries < 1000; tries++) {
    const port = FIRST_PORT + randomInt(PORT_COUNT);
    const reservation = tryListen(port + PORT_COUNT);
    if (!reservation) continue;
    reservations.push(reservation);
    if (isFree(port)) return port;
  }
  throw new Error(`Cannot find a free port from ${FIRST_PORT} up`);
}
