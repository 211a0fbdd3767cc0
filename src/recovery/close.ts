import { type Delivery, type Event, isUnfinished } from "../core/event.ts";
import type { Engine } from "../dispatch/engine.ts";
import { close } from "../dispatch/try.ts";
import type { Filter } from "../ledger/search.ts";
import { recordAction } from "./audit.ts";
import { UNFINISHED_STATES } from "./filter.ts";
import type { Operator } from "./operator.ts";
import { commit, type RunOptions, type Summary, sweep, UNCHANGED, type Visit, withHold } from "./sweep.ts";

export interface CloseRequest {
  /** With a `destination`, only that delivery of each event is closed. */
  filter: Filter;
  note?: string;
}

const CLOSED_AS = { resolve: "resolved", dismiss: "dismissed" } as const;

/** Closes what is unfinished as having been seen to by other means, which the note explains. */
export function resolve(
  engine: Engine,
  operator: Operator,
  request: Required<CloseRequest>,
  options: RunOptions = {},
): Promise<Summary> {
  return closeEvents("resolve", engine, operator, request, options);
}

/** Closes what is unfinished as not wanted. */
export function dismiss(
  engine: Engine,
  operator: Operator,
  request: CloseRequest,
  options: RunOptions = {},
): Promise<Summary> {
  return closeEvents("dismiss", engine, operator, request, options);
}

function closeEvents(
  kind: keyof typeof CLOSED_AS,
  engine: Engine,
  operator: Operator,
  { filter, note }: CloseRequest,
  options: RunOptions,
): Promise<Summary> {
  const unfinished = ({ story }: Event): Delivery[] =>
    story.deliveries.filter((delivery) =>
      isUnfinished(delivery) && (filter.destination ?? delivery.name) === delivery.name
    );
  const canClose = (event: Event): boolean => event.state === "rejected" || unfinished(event).length > 0;
  // Whoever names an event must learn that somebody else was first.
  const tooLate = ({ state }: Event): Visit =>
    filter.id
      ? { changed: false, problem: "closed", message: `nothing to ${kind}: it is ${state}` }
      : UNCHANGED;

  const selection = filter.id ? filter : { ...filter, state: filter.state ?? UNFINISHED_STATES };
  return sweep(engine, operator, selection, options, (row) => {
    if (!canClose(row.event)) return tooLate(row.event);
    if (options.dryRun) return { changed: true };
    return withHold(engine, row, { withPayload: false }, async (hold) => {
      const { event } = hold;
      if (!canClose(event)) return tooLate(event);
      const deliveries = unfinished(event);
      const destinations = deliveries.map(({ name }) => name);
      await recordAction(engine.ledger, operator, {
        kind,
        eventId: event.id,
        flow: event.flow,
        destinations,
        note,
      });
      for (const delivery of deliveries) close(delivery, CLOSED_AS[kind]);
      if (event.state === "rejected") event.state = CLOSED_AS[kind];
      await commit(hold);
      return { changed: true };
    });
  });
}
