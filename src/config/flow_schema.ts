import * as v from "valibot";
import { durationSchema, positiveDurationSchema } from "../core/duration.ts";
import { type FixedReply, type Outcome, OUTCOMES } from "../core/outcomes.ts";
import { destinationEntries } from "../destinations/mod.ts";
import { httpRequestSchema } from "../destinations/webhook.ts";
import { headerNameSchema, sourceSchema } from "../senders/mod.ts";
import { selectorSchema } from "../senders/selector.ts";
import { whenSchema } from "./when.ts";

/** Of flows and destinations. Such names are safe in a path, a subject, a header and a label. */
export const NAME = /^[A-Za-z0-9][\w-]{0,63}$/;
export const NAME_RULE = "letters, digits, _ and -, at most 64";

const WARNINGS = [
  "async_delivery",
  "partial_success",
  "success_on_failure",
  "on_error_without_fallback",
  "capture_off",
  "unverified",
] as const;
export type WarningName = typeof WARNINGS[number];

const STATUS_HINT = "expected a status from 200 to 599";
const FRAMING = ["content-length", "transfer-encoding", "connection"];

const reply = v.pipe(
  v.strictObject({
    status: v.optional(
      v.pipe(v.number(), v.integer(STATUS_HINT), v.minValue(200, STATUS_HINT), v.maxValue(599, STATUS_HINT)),
    ),
    headers: v.optional(v.record(
      v.pipe(
        headerNameSchema,
        v.check((name: string): boolean => !FRAMING.includes(name), "hookjet sets this header itself"),
      ),
      v.pipe(
        v.union([v.string(), v.number()], "expected text or a number"),
        v.transform(String),
        v.regex(/^[ -~]*$/, "expected ASCII text on one line"),
      ),
    )),
    body: v.optional(v.unknown()),
  }),
  v.transform(({ status, headers, body }): Partial<FixedReply> => {
    if (body === undefined) return { status, headers };
    const isText = typeof body === "string";
    const type = isText ? "text/plain; charset=utf-8" : "application/json";
    return {
      status,
      headers: { "content-type": type, ...headers },
      body: isText ? body : JSON.stringify(body),
    };
  }),
);

type Answerable = Exclude<Outcome, "no_route" | "handshake">;
const responseEntries = Object.fromEntries(
  Object.keys(OUTCOMES).filter((name) => name !== "no_route" && name !== "handshake")
    .map((name) => [name, v.optional(reply)]),
) as Record<Answerable, v.OptionalSchema<typeof reply, undefined>>;

const selectors = v.pipe(
  v.array(selectorSchema, "expected a list, such as [body.id]"),
  v.nonEmpty("expected at least one part"),
);
const destination = v.strictObject(destinationEntries);

const target = v.strictObject({
  name: v.pipe(v.string(), v.regex(NAME, `expected a name of ${NAME_RULE}`)),
  when: v.optional(whenSchema),
  ...destinationEntries,
  delivery_mode: v.optional(v.picklist(["sync", "async"]), "sync"),
  retry: v.optional(v.strictObject({
    for: v.optional(
      v.union([v.literal("forever"), durationSchema], "expected forever, or a duration such as 3d"),
    ),
    first_delay: v.optional(positiveDurationSchema),
    max_delay: v.optional(positiveDurationSchema),
    on_unknown: v.optional(v.picklist(["retry", "hold"])),
  })),
  dead_letter: v.optional(destination),
});

export const flowSchema = v.strictObject({
  path: v.optional(v.pipe(
    v.string(),
    v.regex(
      /^(?=\/)(\/(?!\.\.?(?:\/|$))[\w.~-]+)*\/?$/,
      "expected a path such as /hooks/orders, of letters, digits and _ . ~ -",
    ),
  )),
  source: sourceSchema,
  replay_guard: v.optional(v.strictObject({ key: selectors })),
  forward_headers: v.optional(
    v.pipe(v.array(headerNameSchema), v.maxLength(32, "expected at most 32 headers")),
  ),
  batch: v.optional(v.union([
    v.literal(false),
    v.strictObject({
      mode: v.optional(v.picklist(["dedicated", "shared"]), "dedicated"),
      path: v.optional(v.pipe(v.string(), v.nonEmpty("expected a path such as body.events"))),
    }),
  ], "expected false, or settings such as { mode: dedicated }")),
  quota: v.optional(v.strictObject({
    limit: v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(1_000_000_000)),
    per: positiveDurationSchema,
    key: v.optional(selectors),
  })),
  schema: v.optional(v.string("expected the path of a JSON Schema file")),
  inspect: v.optional(
    v.strictObject({ sample: v.optional(v.pipe(v.number(), v.minValue(0), v.maxValue(1)), 1) }),
  ),
  capture_failures: v.optional(v.boolean(), true),
  delivery_failure_policy: v.optional(v.picklist(["stop_on_failure", "skip_failed"]), "stop_on_failure"),
  deliver: v.optional(v.pipe(v.array(target), v.maxLength(32, "expected at most 32 destinations")), []),
  http_request: v.optional(httpRequestSchema),
  respond: v.optional(
    v.union(
      [v.literal("upstream"), reply],
      "expected upstream, or a reply such as { status: 200, body: ok }",
    ),
  ),
  on_error: v.optional(v.strictObject({ fallback: v.optional(destination), respond: v.optional(reply) })),
  responses: v.optional(v.strictObject(responseEntries), {}),
  accept_warnings: v.optional(v.array(v.picklist(WARNINGS)), []),
});

export type FlowConfig = v.InferOutput<typeof flowSchema>;
export type TargetConfig = v.InferOutput<typeof target>;
