// How the API and the console ask recovery/ to act: with the right scope, counted first, and for a bounded time.
import { Buffer } from "node:buffer";
import { hash } from "node:crypto";
import * as v from "valibot";
import type { Scope } from "../core/access.ts";
import { log } from "../core/log.ts";
import type { Engine } from "../dispatch/engine.ts";
import * as recovery from "../recovery/mod.ts";
import type { Filter, Operator, RunOptions, Summary } from "../recovery/mod.ts";
import { type Caller, requireScope, runHeavy } from "./caller.ts";
import { AdminError, parse } from "./errors.ts";
import { admitSearch } from "./reads.ts";

export const MAX_BULK_EVENTS = 50_000;
/** Leaves a count and a run together inside the 60 s after which proxies commonly give up. */
const RUN_MS = 20_000;

type Run = (engine: Engine, operator: Operator, filter: Filter, options: RunOptions) => Promise<Summary>;

interface Action {
  scopes: readonly Scope[];
  /** Checks the action's own options, and binds them. */
  prepare(options: unknown): Run;
}

function action<const Entries extends v.ObjectEntries>(
  scopes: readonly Scope[],
  entries: Entries,
  run: (
    engine: Engine,
    operator: Operator,
    request: v.InferOutput<v.StrictObjectSchema<Entries, undefined>> & { filter: Filter },
    options: RunOptions,
  ) => Promise<Summary>,
): Action {
  return {
    scopes,
    prepare(given: unknown): Run {
      const request = parse(v.strictObject(entries), given);
      return (engine, operator, filter, options) => run(engine, operator, { ...request, filter }, options);
    },
  };
}

const flag = v.optional(v.boolean());
const note = v.optional(recovery.noteSchema);
const rate = v.optional(v.pipe(v.number(), v.minValue(1), v.maxValue(1_000_000)));

const ACTIONS = {
  replay: action(["replay"], { again: flag, acceptDuplicateRisk: flag, rate, note }, recovery.replay),
  resolve: action(["replay"], { note: recovery.noteSchema }, recovery.resolve),
  dismiss: action(["replay"], { note }, recovery.dismiss),
  // It destroys payloads for good, which a token that may not even read them should not do.
  erase: action(["replay", "payload"], { note }, recovery.erase),
  reconcile: action(["replay"], { repair: flag }, recovery.reconcile),
} satisfies Record<string, Action>;
export type ActionName = keyof typeof ACTIONS;
export const ACTION_NAMES = Object.keys(ACTIONS) as ActionName[];

/** An action's input as it was given, with the key that makes repeating it harmless. */
export interface Asked {
  name: ActionName;
  input: unknown;
  key?: string;
}

export interface Done {
  result: Summary & { confirm?: string };
  /** The result is that of an earlier request with the same key. */
  repeated: boolean;
}

const oneSchema = v.looseObject({ destination: v.optional(v.string()), dryRun: flag });
const manySchema = v.looseObject({ filter: recovery.filterSchema, confirm: v.optional(v.string()) });

/** What was counted. It guards against slips and not against the token's holder, so it needs no signature. */
const confirmationSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    digest: v.string(),
    startedAt: recovery.timeSchema,
    changed: v.number(),
    since: v.optional(recovery.timeSchema),
    until: v.optional(recovery.timeSchema),
  }),
);

function requireActionScopes(caller: Caller, name: ActionName): void {
  requireScope(caller, ...ACTIONS[name].scopes);
}

/** Acts at once on the event with this id, hookjet's or its sender's. */
export async function actOnOne(caller: Caller, id: string, asked: Asked): Promise<Done> {
  requireActionScopes(caller, asked.name);
  const { destination, dryRun, ...options } = parse(oneSchema, asked.input);
  const filter = parse(recovery.filterSchema, { id, destination });
  const run = ACTIONS[asked.name].prepare(options);
  if (dryRun) return { result: await bounded(caller, run, filter, { dryRun }), repeated: false };
  return await once(caller, asked, id, (startedAt) => bounded(caller, run, filter, { startedAt }));
}

/** Without `confirm`, only counts. With the `confirm` that the count gave, acts on no more than was counted. */
export async function actOnMany(caller: Caller, asked: Asked): Promise<Done> {
  requireActionScopes(caller, asked.name);
  const { filter, confirm, ...options } = parse(manySchema, asked.input);
  const run = ACTIONS[asked.name].prepare(options);
  // Ages such as 1h move on between the two requests, so the confirmation carries the times that they meant.
  const { since, until, ...timeless } = filter;
  const times = (asked.input as { filter: Record<string, unknown> }).filter;
  const digest = hash(
    "sha256",
    JSON.stringify([asked.name, timeless, times.since, times.until, sorted(options)]),
    "base64url",
  );
  await admitSearch(caller, filter);

  if (confirm === undefined) {
    const summary = await runHeavy(caller, () => count(caller, run, filter, Date.now()));
    const { startedAt, changed } = summary;
    const counted = Buffer.from(JSON.stringify({ digest, startedAt, changed, since, until }));
    return { result: { ...summary, confirm: counted.toString("base64url") }, repeated: false };
  }

  const decoded = v.safeParse(confirmationSchema, Buffer.from(confirm, "base64url").toString());
  if (!decoded.success || decoded.output.digest !== digest) {
    throw new AdminError(
      "invalid",
      "The confirmation is not of this request. Send it without one, to count first.",
    );
  }
  const counted = decoded.output;
  const selection = { ...filter, since: counted.since, until: counted.until };
  return await once(caller, asked, undefined, () =>
    runHeavy(caller, async () => {
      const { changed } = await count(caller, run, selection, counted.startedAt);
      if (changed > counted.changed) {
        throw new AdminError(
          "count_changed",
          `It would now change ${changed} events, not ${counted.changed}. Count again.`,
        );
      }
      return await bounded(caller, run, selection, { startedAt: counted.startedAt });
    }));
}

function sorted(options: object): unknown[] {
  return Object.entries(options).filter(([, value]) => value !== undefined).sort();
}

function once(
  { instance, operator }: Caller,
  { name, input, key }: Asked,
  id: string | undefined,
  work: (startedAt: number) => Promise<Summary>,
): Promise<Done> {
  return recovery.idempotently(
    instance.engine.ledger,
    operator,
    { key, request: { name, id, input } },
    async (at) => {
      const summary = await work(at);
      const { matched, changed, problems, interrupted } = summary;
      log("info", "operator action", {
        action: name,
        actor: operator.name,
        matched,
        changed,
        problems,
        interrupted,
      });
      return summary;
    },
  );
}

async function count(caller: Caller, run: Run, filter: Filter, startedAt: number): Promise<Summary> {
  const enough = new AbortController();
  const summary = await bounded(caller, run, filter, {
    dryRun: true,
    startedAt,
    signal: enough.signal,
    onProgress: ({ matched }) => void (matched > MAX_BULK_EVENTS && enough.abort()),
  });
  if (!summary.interrupted && !enough.signal.aborted) return summary;
  refuseIfStopping(caller);
  throw new AdminError(
    "too_many",
    `One request takes at most ${MAX_BULK_EVENTS.toLocaleString("en")} events, counted within ${
      RUN_MS / 1000
    } s. ` +
      "Narrow the filter, or use the command line, which has no limit.",
  );
}

function bounded(caller: Caller, run: Run, filter: Filter, options: RunOptions): Promise<Summary> {
  refuseIfStopping(caller);
  const signal = AbortSignal.any([caller.stopping, AbortSignal.timeout(RUN_MS), options.signal ?? []].flat());
  return run(caller.instance.engine, caller.operator, filter, { ...options, signal });
}

function refuseIfStopping({ stopping }: Caller): void {
  if (stopping.aborted) {
    throw new AdminError("unavailable", "This instance is stopping. Ask another, or wait for it.");
  }
}
