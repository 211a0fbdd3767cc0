const TICK_MS = 50;

export interface Deadline {
  /** On the clock of `performance.now()`. */
  readonly at: number;
  expire: (() => void) | undefined;
}

// One coarse timer serves every deadline, since a timer per request costs more than the request's own rules.
const pending = new Set<Deadline>();
let ticking = false;

/** Calls `expire` once `performance.now()` has passed `at`, unless the deadline is cleared first. */
export function setDeadline(at: number, expire: () => void): Deadline {
  const deadline = { at, expire };
  pending.add(deadline);
  if (!ticking) setTimeout(tick, TICK_MS);
  ticking = true;
  return deadline;
}

export function clearDeadline(deadline: Deadline): void {
  pending.delete(deadline);
  // V8 keeps a Set's outgrown tables until a full collection. They must not keep whole requests with them.
  deadline.expire = undefined;
}

/** Settles as `work` does, or with `late()` at the deadline. The work itself goes on. */
export function byDeadline<T>(work: Promise<T>, at: number, late: () => T): Promise<T> {
  return new Promise((resolve, reject) => {
    const deadline = setDeadline(at, () => resolve(late()));
    work.then((value) => {
      clearDeadline(deadline);
      resolve(value);
    }, (error) => {
      clearDeadline(deadline);
      reject(error);
    });
  });
}

function tick(): void {
  const now = performance.now();
  for (const deadline of pending) {
    if (deadline.at > now) continue;
    const { expire } = deadline;
    clearDeadline(deadline);
    expire!();
  }
  ticking = pending.size > 0;
  if (ticking) setTimeout(tick, TICK_MS);
}
