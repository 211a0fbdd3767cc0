// What an operator can see and do, written once for the command line, the API and the console.
//
// An action takes a filter, which may be just ids, and returns a Summary. What goes wrong with one event is
// counted there; what is wrong with the request as a whole is thrown as a RecoveryError.

export type { Action, ActionKind } from "../core/action.ts";
export type { Filter } from "../ledger/search.ts";
export { recordAction } from "./audit.ts";
export { type CloseRequest, dismiss, resolve } from "./close.ts";
export { erase, type EraseRequest, type EraseSummary } from "./erase.ts";
export { cursorSchema, filterSchema, noteSchema, timeSchema, UNFINISHED_STATES } from "./filter.ts";
export { idempotently } from "./idempotency.ts";
export { type Operator, RecoveryError, type RecoveryErrorKind } from "./operator.ts";
export type { ReplayRequest } from "./plan.ts";
export { type Loss, reconcile, type ReconcileRequest, type ReconcileSummary } from "./reconcile.ts";
export { replay, replaySelection, type ReplaySummary } from "./replay.ts";
export {
  countMatches,
  type DeliveryView,
  type EventStory,
  type EventView,
  type Reader,
  readPayload,
  search,
  type SearchPage,
  stories,
  story,
} from "./search.ts";
export { type Problem, PROBLEMS, type RunOptions, type Summary } from "./sweep.ts";
