import { Buffer } from "node:buffer";
import { clearDeadline, setDeadline } from "../core/deadlines.ts";
import { BODY_TIMEOUT_MS, MAX_BODY_BYTES, MAX_BUFFERED_BYTES, SMALL_BODY_BYTES } from "../core/limits.ts";
import type { Verdict } from "../core/outcomes.ts";

const LARGE_SHARE_BYTES = MAX_BUFFERED_BYTES * 0.75;
/** What a request costs to hold, however short its body. */
const LEAST_BYTES = 8192;
/** When memory is short, a body that has been arriving for this long gives way. */
const SLOW_MS = 2000;

const TOO_LARGE: Verdict = {
  outcome: "too_large",
  message: `The body is over the limit of ${MAX_BODY_BYTES} bytes.`,
};
const TIMED_OUT: Verdict = {
  outcome: "body_timeout",
  message: `The body was unreadable, or did not arrive within ${BODY_TIMEOUT_MS / 1000} s.`,
};
const NO_MEMORY: Verdict = {
  outcome: "busy",
  message: "Too many bodies are in memory. Send the event again.",
};

/** One request's share of the memory for bodies. */
export interface Lease {
  bytes: number;
  readonly since: number;
  /** Undefined for a chunked body. */
  readonly declaredBytes: number | undefined;
  /** Ends the read. Set while the body is still arriving. */
  stop?: (verdict: Verdict) => void;
}

/** Reads bodies within one budget of memory, which strangers' large or slow ones cannot keep from small ones. */
export class BodyBuffer {
  #usedBytes = 0;
  readonly #arriving = new Set<Lease>();

  /** Sets memory aside for a request, by its declared length. The lease must be released. */
  reserve(request: Request): Lease | Verdict {
    const declaredBytes = declaredLength(request);
    const bytes = Math.max(declaredBytes ?? 0, LEAST_BYTES);
    if (bytes > MAX_BODY_BYTES) return TOO_LARGE;
    const lease: Lease = { bytes: 0, since: performance.now(), declaredBytes, stop: undefined };
    return this.#grow(lease, bytes) ? lease : NO_MEMORY;
  }

  release(lease: Lease): void {
    this.#usedBytes -= lease.bytes;
    lease.bytes = 0;
  }

  read(request: Request, lease: Lease): Promise<Uint8Array<ArrayBuffer> | Verdict> {
    return new Promise((resolve) => {
      let reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
      const finish = (result: Uint8Array<ArrayBuffer> | Verdict): void => {
        clearDeadline(deadline);
        this.#arriving.delete(lease);
        lease.stop = undefined;
        resolve(result);
      };
      const stop = lease.stop = (verdict: Verdict): void => {
        finish(verdict);
        void reader?.cancel().catch(() => {});
      };
      const deadline = setDeadline(lease.since + BODY_TIMEOUT_MS, () => stop(TIMED_OUT));
      this.#arriving.add(lease);

      // A stream costs more than a small request's whole handling, so it is used only where it must be stopped.
      const whole = (lease.declaredBytes ?? Infinity) <= SMALL_BODY_BYTES || !request.body
        ? request.bytes()
        : this.#readStream(reader = request.body.getReader(), lease);
      // A client that hangs up makes the read throw.
      whole.then(finish, () => finish(TIMED_OUT));
    });
  }

  async #readStream(
    reader: ReadableStreamDefaultReader<Uint8Array>,
    lease: Lease,
  ): Promise<Uint8Array<ArrayBuffer>> {
    const chunks: Uint8Array[] = [];
    let size = 0;
    while (lease.stop) {
      const { done, value } = await reader.read();
      if (done) break;
      chunks.push(value);
      size += value.length;
      if (size > MAX_BODY_BYTES) lease.stop?.(TOO_LARGE);
      else if (lease.stop && size > lease.bytes && !this.#grow(lease, size)) lease.stop?.(NO_MEMORY);
    }
    return Buffer.concat(lease.stop ? chunks : []);
  }

  #grow(lease: Lease, bytes: number): boolean {
    const small = bytes <= SMALL_BODY_BYTES;
    const limit = small ? MAX_BUFFERED_BYTES : LARGE_SHARE_BYTES;
    const fits = (): boolean => this.#usedBytes + bytes - lease.bytes <= limit;
    if (!fits()) {
      const slowBefore = performance.now() - SLOW_MS;
      // Oldest first. None of these is verified yet.
      for (const other of this.#arriving) {
        if (other === lease || !(other.since < slowBefore || (small && other.bytes >= bytes))) continue;
        other.stop!(NO_MEMORY);
        this.release(other);
        if (fits()) break;
      }
      if (!fits()) return false;
    }
    this.#usedBytes += bytes - lease.bytes;
    lease.bytes = bytes;
    return true;
  }
}

function declaredLength({ headers }: Request): number | undefined {
  const length = Number(headers.get("content-length") ?? NaN);
  return length >= 0 && headers.get("transfer-encoding") === null ? length : undefined;
}
