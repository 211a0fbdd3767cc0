import { HTTPException } from "hono/http-exception";
import * as v from "valibot";
import { defaultMessage, findingsOf, keysIn } from "../config/problems.ts";
import { logRepeating } from "../core/log.ts";
import { errorText, printable } from "../core/text.ts";
import { RecoveryError } from "../recovery/mod.ts";
import type { Instance } from "./instance.ts";

/** Every way in which the API and the console refuse a request. */
const STATUSES = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  ambiguous: 409,
  in_progress: 409,
  count_changed: 409,
  pruned: 410,
  too_large: 413,
  key_reused: 422,
  too_many: 422,
  busy: 429,
  internal_error: 500,
  unavailable: 503,
} as const;
export type ErrorCode = keyof typeof STATUSES;

/** Its message is for the operator, and gives the fix. */
export class AdminError extends Error {
  override name = "AdminError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }

  get status(): typeof STATUSES[ErrorCode] {
    return STATUSES[this.code];
  }
}

/** Whatever a route threw, in words that hold no query and no address. The rest goes to the log. */
export function asAdminError(error: Error, { engine }: Instance): AdminError {
  if (error instanceof AdminError) return error;
  if (error instanceof RecoveryError) return new AdminError(error.kind, error.message);
  if (error instanceof HTTPException && error.status === 403) return forgedForm();
  // Drizzle's wrapper, whose stack would quote the parameters.
  if ("params" in error || !engine.ledger.locks.isReady) {
    logRepeating("admin ledger", "warn", "an admin request could not use Postgres", {
      error: errorText(error),
    });
    return new AdminError(
      "unavailable",
      "Postgres did not answer. Try again, or narrow a search by flow and time.",
    );
  }
  logRepeating("admin bug", "error", "an admin request failed", {
    error: errorText(error),
    stack: error.stack,
  });
  return new AdminError("internal_error", "The request failed. hookjet's log has the details.");
}

export function forgedForm(): AdminError {
  return new AdminError(
    "forbidden",
    "This form did not come from the console. Reload the page and try again.",
  );
}

/** Throws `invalid`, naming each fault. */
export function parse<Schema extends v.GenericSchema>(schema: Schema, input: unknown): v.InferOutput<Schema> {
  const result = v.safeParse(schema, input, { message: defaultMessage, abortPipeEarly: true });
  if (result.success) return result.output;
  const findings = findingsOf(result.issues, (path) => keysIn(schema, path));
  throw new AdminError("invalid", printable(findings.slice(0, 5).map(({ message }) => message).join("; ")));
}
