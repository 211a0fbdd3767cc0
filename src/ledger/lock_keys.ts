// Every advisory lock that hookjet takes. Events use the 64-bit key space, the rest the 32-bit pairs.

/** SQL for the lock key of the event whose id is the SQL expression `id`. */
export function eventLock(id: string): string {
  return `uuid_hash_extended(${id}, 0)`;
}

/** Paired with a session's number, and held for as long as that session lives. */
export const SESSION_LOCKS = 0x686a0001;
/** Paired with one of `Job`. */
export const JOB_LOCKS = 0x686a0002;
export const Job = { migration: 1, retention: 2 } as const;
