import { type Delivery, messageId, type Receipt } from "../core/event.ts";
import { type Contents, type Fate, readContents } from "../destinations/jetstream/contents.ts";
import type { Engine } from "../dispatch/engine.ts";
import type { Filter, Listed } from "../ledger/search.ts";
import { recordAction } from "./audit.ts";
import { deliver, reopen } from "./deliver.ts";
import type { Operator } from "./operator.ts";
import { type RunOptions, type Summary, sweep, UNCHANGED, type Visit, withHold } from "./sweep.ts";

const MAX_LOSSES = 100;

export interface ReconcileRequest {
  filter: Filter;
  /** Publish again what is lost. Without it, nothing is changed. */
  repair?: boolean;
}

export interface Loss {
  id: string;
  senderId: string;
  flow: string;
  destination: string;
  stream: string;
  seq: number;
}

/** The counts are of messages. `ok` also says that none is left lost. */
export interface ReconcileSummary extends Summary, Record<Fate, number> {
  repaired: number;
  /** The first few. */
  losses: Loss[];
}

/** Compares JetStream receipts with what the streams hold. To repair, the brokers must have been connected. */
export async function reconcile(
  engine: Engine,
  operator: Operator,
  { filter, repair }: ReconcileRequest,
  options: RunOptions = {},
): Promise<ReconcileSummary> {
  const counts = { present: 0, expired: 0, consumed: 0, lost: 0, repaired: 0 };
  const losses: Loss[] = [];
  const streams = new Map<string, Promise<Contents>>();

  function contentsOf(stream: string): Promise<Contents> {
    if (!streams.has(stream)) streams.set(stream, readContents(engine.brokers.nats, stream, filter.since));
    return streams.get(stream)!;
  }

  async function restore(row: Listed, lost: Delivery): Promise<Visit> {
    const first = await republish(engine, operator, row, lost, { newId: false });
    const { stream, seq } = first.delivery?.receipt ?? {};
    // JetStream remembers an id after a purge, and acknowledges it with the place that the message once had.
    const dropped = stream === lost.receipt!.stream && seq! <= (await contentsOf(stream!)).lastSeq;
    const { visit } = dropped
      ? await republish(engine, operator, row, first.delivery!, { newId: true })
      : first;
    if (visit.changed && !visit.problem) counts.repaired++;
    return visit;
  }

  const dryRun = !repair || options.dryRun;
  const summary = await sweep(engine, operator, filter, { ...options, dryRun }, async (row) => {
    const { id, senderId, flow, state, story } = row.event;
    const result: Visit = { changed: false };
    for (const delivery of state === "erased" ? [] : story.deliveries) {
      const { stream, seq, at } = delivery.receipt ?? {} as Partial<Receipt>;
      if (!stream || !seq || (filter.destination ?? delivery.name) !== delivery.name) continue;
      const sentAs = messageId(id, delivery, delivery.state === "dead_lettered");
      const fate = await (await contentsOf(stream)).fateOf({ messageId: sentAs, seq, at: at! });
      counts[fate]++;
      if (fate !== "lost") continue;
      if (losses.length < MAX_LOSSES) {
        losses.push({ id, senderId, flow, destination: delivery.name, stream, seq });
      }
      const visit = obstacle(engine, row, delivery) ??
        (dryRun ? { changed: true } : await restore(row, delivery));
      Object.assign(result, visit, { changed: result.changed || visit.changed });
    }
    return result;
  });
  return { ...summary, ok: summary.ok && counts.lost === counts.repaired, ...counts, losses };
}

function obstacle(
  { flows }: Engine,
  { event, kept }: Pick<Listed, "event" | "kept">,
  lost: Delivery,
): Visit | undefined {
  if (!kept) return { changed: false, problem: "pruned" };
  if (!flows.get(event.flow)?.targets.has(lost.name)) return { changed: false, problem: "gone" };
  if (lost.state !== "dead_lettered") return undefined;
  return {
    changed: false,
    problem: "failed",
    message: `the dead letter of ${lost.name} is lost. Replay the event`,
  };
}

/** Sends a delivery again, unless it has changed since it was seen to be lost. */
async function republish(
  engine: Engine,
  operator: Operator,
  row: Listed,
  seen: Delivery,
  { newId }: { newId: boolean },
): Promise<{ visit: Visit; delivery?: Delivery }> {
  let delivery: Delivery | undefined;
  const visit = await withHold(engine, row, { withPayload: true }, async (hold) => {
    const { id, flow, state, story } = hold.event;
    const current = story.deliveries.find(({ name }) => name === seen.name);
    if (state === "erased" || !current || current.receipt?.at !== seen.receipt!.at) return UNCHANGED;
    const blocked = obstacle(engine, hold, current);
    if (blocked) return blocked;

    const target = engine.flows.get(flow)!;
    const action = { kind: "repair" as const, eventId: id, flow, destinations: [seen.name] };
    if (newId) current.repairs = (current.repairs ?? 0) + 1;
    else await recordAction(engine.ledger, operator, action);
    reopen(delivery = current);
    hold.durable = true;
    return await deliver(engine, hold, target, [current]);
  });
  return { visit, delivery };
}
