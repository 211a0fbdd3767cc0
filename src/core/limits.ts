// Every fixed limit that a sender can meet. docs/limits.md states them for users.

const KiB = 1024;
const MiB = 1024 * KiB;

export const MAX_BODY_BYTES = 25 * MiB;
/** Request bodies held in memory at once, by one process. */
export const MAX_BUFFERED_BYTES = 192 * MiB;
/** Bodies up to this size have a share of the buffer that larger ones cannot take. */
export const SMALL_BODY_BYTES = 256 * KiB;
export const BODY_TIMEOUT_MS = 15_000;
/** From the last byte of the body to the reply, unless the provider gives up sooner. */
export const REPLY_TIMEOUT_MS = 10_000;

export const MAX_BATCH_CHILDREN = 10_000;
/** Arrays and objects inside one another. */
export const MAX_JSON_DEPTH = 128;
export const MAX_ATTEMPT = 10_000;
/** Characters in one part of an event's key. */
export const MAX_ID_LENGTH = 512;
/** Characters kept of an event's type or tenant. */
export const MAX_LABEL_LENGTH = 200;
/** Characters in the value of a header that is kept or forwarded. */
export const MAX_HEADER_LENGTH = 4096;
/** Distinct quota keys per flow and window, on one instance. Further keys share one counter. */
export const MAX_QUOTA_KEYS = 10_000;
/** Bytes read of a destination's HTTP reply. */
export const MAX_REPLY_BYTES = 64 * KiB;
