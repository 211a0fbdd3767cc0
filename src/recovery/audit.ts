import { grouped } from "../core/grouped.ts";
import { printable } from "../core/text.ts";
import { type NewAction, storeActions } from "../ledger/actions.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Operator } from "./operator.ts";

const writers = new WeakMap<Ledger, (action: NewAction) => Promise<void>>();

/** Commits a line of the action log. Await it before acting, so that nothing is ever done unrecorded. */
export function recordAction(
  ledger: Ledger,
  operator: Operator,
  action: Omit<NewAction, "actor">,
): Promise<void> {
  let write = writers.get(ledger);
  if (!write) {
    write = grouped((group: NewAction[]): Promise<void[]> => storeActions(ledger.db, group).then(() => []));
    writers.set(ledger, write);
  }
  return write({ ...action, actor: printable(operator.name), note: action.note && printable(action.note) });
}
