import * as v from "valibot";
import type { SecretReader } from "../core/secret.ts";
import type { Brokers } from "./brokers.ts";
import { type Backoff, BROKER_BACKOFF, type Destination } from "./destination.ts";
import { JetStream, jetstreamSchema } from "./jetstream/jetstream.ts";
import { RabbitMq, rabbitmqSchema } from "./rabbitmq/rabbitmq.ts";
import { Webhook, WEBHOOK_BACKOFF, webhookSchema } from "./webhook.ts";

export interface Resources {
  brokers: Brokers;
  readSecrets: SecretReader;
}

interface Kind<Schema extends v.GenericSchema> {
  schema: v.OptionalSchema<Schema, undefined>;
  backoff: Backoff;
  create(config: v.InferOutput<Schema>, resources: Resources): Destination;
}

function kind<Schema extends v.GenericSchema>(
  schema: Schema,
  backoff: Backoff,
  create: Kind<Schema>["create"],
): Kind<Schema> {
  return { schema: v.optional(schema), backoff, create };
}

/** Every kind of destination, by its key in a flow. */
const KINDS = {
  jetstream: kind(
    jetstreamSchema,
    BROKER_BACKOFF,
    (config, { brokers }) => new JetStream(config, brokers.nats),
  ),
  webhook: kind(
    webhookSchema,
    WEBHOOK_BACKOFF,
    (config, { readSecrets }) => new Webhook(config, readSecrets),
  ),
  rabbitmq: kind(
    rabbitmqSchema,
    BROKER_BACKOFF,
    (config, { readSecrets, brokers }) => new RabbitMq(config, readSecrets, brokers),
  ),
};

type KindName = keyof typeof KINDS;
export const KIND_NAMES = Object.keys(KINDS) as KindName[];

/** The keys of a record that names a destination. It must have exactly one. */
export const destinationEntries = Object.fromEntries(
  KIND_NAMES.map((name) => [name, KINDS[name].schema]),
) as {
  [Name in KindName]: typeof KINDS[Name]["schema"];
};
export type DestinationConfig = v.InferOutput<v.StrictObjectSchema<typeof destinationEntries, undefined>>;

export function kindsIn(config: DestinationConfig): KindName[] {
  return KIND_NAMES.filter((name) => config[name] !== undefined);
}

export function createDestination(config: DestinationConfig, resources: Resources): Destination {
  const name = kindsIn(config)[0]!;
  return (KINDS[name] as Kind<v.GenericSchema>).create(config[name], resources);
}

export function defaultBackoff(config: DestinationConfig): Backoff {
  return KINDS[kindsIn(config)[0]!].backoff;
}
