import type { Filter } from "../ledger/search.ts";

/** The person or token that asks. */
export interface Operator {
  /** What the action log records. */
  name: string;
  /** To this operator, events of other flows do not exist. Undefined means every flow. */
  flows?: readonly string[];
}

export type RecoveryErrorKind =
  | "not_found"
  | "ambiguous"
  | "pruned"
  | "invalid"
  | "key_reused"
  | "in_progress";

/** A request that was refused as a whole, before anything was changed. Its message is for the operator. */
export class RecoveryError extends Error {
  override name = "RecoveryError";
  readonly kind: RecoveryErrorKind;

  constructor(kind: RecoveryErrorKind, message: string) {
    super(message);
    this.kind = kind;
  }
}

export function visibleTo({ flows }: Operator, filter: Filter): Filter {
  return flows ? { ...filter, flow: filter.flow?.filter((flow) => flows.includes(flow)) ?? flows } : filter;
}
