import {
  DiscardPolicy,
  type JetStreamManager,
  millis,
  nanos,
  NatsError,
  RetentionPolicy,
  StorageType,
  type StreamInfo,
} from "nats";
import * as v from "valibot";
import { formatDuration, positiveDurationSchema } from "../../core/duration.ts";
import { log } from "../../core/log.ts";
import { covers } from "../subject.ts";

export const STREAM_NOT_FOUND = 10059;
const DEFAULT_WINDOW_MS = 600_000;

const count = v.pipe(v.number(), v.integer(), v.minValue(1));

export const createSchema = v.strictObject({
  replicas: v.optional(v.pipe(count, v.maxValue(5)), 1),
  storage: v.optional(v.picklist(["file", "memory"]), "file"),
  max_age: v.optional(positiveDurationSchema, "30d"),
  max_bytes: v.optional(count),
  duplicate_window: v.optional(positiveDurationSchema),
});
export type CreateOptions = v.InferOutput<typeof createSchema>;

/** Undefined if there is no such stream. */
export async function streamInfo(manager: JetStreamManager, stream: string): Promise<StreamInfo | undefined> {
  try {
    return await manager.streams.info(stream);
  } catch (error) {
    if (error instanceof NatsError && error.api_error?.err_code === STREAM_NOT_FOUND) return undefined;
    throw error;
  }
}

// An update rewrites a stream's whole list of subjects, so this process makes one at a time.
let updating: Promise<unknown> = Promise.resolve();

/** Makes a missing stream, or adds `pattern` to its subjects. It changes nothing else. */
export function ensureStream(
  manager: JetStreamManager,
  stream: string,
  pattern: string,
  options: CreateOptions,
): Promise<StreamInfo> {
  const result = updating.then(async () => {
    const info = await streamInfo(manager, stream);
    if (!info) return await createStream(manager, stream, pattern, options);
    const subjects = info.config.subjects ?? [];
    if (subjects.some((subject) => covers(subject, pattern))) return info;
    // A stream's subjects may not overlap, so those that the new one covers give way to it.
    const widened = [...subjects.filter((subject) => !covers(pattern, subject)), pattern];
    const updated = await manager.streams.update(stream, { subjects: widened });
    log("info", "added a subject to a stream", { stream, subject: pattern });
    return updated;
  });
  updating = result.catch(() => {});
  return result;
}

async function createStream(
  manager: JetStreamManager,
  stream: string,
  pattern: string,
  options: CreateOptions,
): Promise<StreamInfo> {
  const info = await manager.streams.add({
    name: stream,
    subjects: [pattern],
    storage: options.storage === "file" ? StorageType.File : StorageType.Memory,
    discard: DiscardPolicy.New,
    num_replicas: options.replicas,
    max_age: nanos(options.max_age),
    max_bytes: options.max_bytes ?? -1,
    duplicate_window: nanos(options.duplicate_window ?? Math.min(DEFAULT_WINDOW_MS, options.max_age)),
  });
  // As the server has them, since it drops fields that it does not know.
  const { subjects, storage, discard, num_replicas: replicas, max_age, max_bytes, duplicate_window } =
    info.config;
  log("info", "created a stream", {
    stream,
    subjects,
    storage,
    discard,
    replicas,
    max_bytes,
    max_age: formatDuration(millis(max_age)),
    duplicate_window: formatDuration(millis(duplicate_window)),
  });
  return info;
}

export interface Hazard {
  check: "subjects" | "storage" | "retention" | "discard" | "acknowledgements";
  problem: string;
  fix: string;
}

/** The ways in which this stream can fail to take, or lose after taking, a message on `pattern`. */
export function streamHazards({ config, state }: StreamInfo, pattern: string): Hazard[] {
  const hazards: (Hazard | false)[] = [
    !config.subjects?.some((subject) => covers(subject, pattern)) && {
      check: "subjects",
      problem: `its subjects do not cover ${pattern}`,
      fix: "add that subject to the stream, or set `create: true`",
    },
    config.storage === StorageType.Memory && {
      check: "storage",
      problem: "it is stored in memory, so a restart of NATS loses its messages",
      fix: "recreate it with file storage",
    },
    config.retention === RetentionPolicy.Interest && state.consumer_count === 0 && {
      check: "retention",
      problem: "it has interest retention and no consumer, so messages are acknowledged and not stored",
      fix: "create a durable consumer, or use limits retention",
    },
    config.discard === DiscardPolicy.Old && (config.max_msgs > 0 || config.max_bytes > 0) && {
      check: "discard",
      problem: "it has `discard: old`, so when full it evicts messages that nobody has read",
      fix: `nats stream edit ${config.name} --discard new`,
    },
    config.no_ack === true && {
      check: "acknowledgements",
      problem: "it sends no acknowledgements, so no publish can be confirmed",
      fix: `nats stream edit ${config.name} --ack`,
    },
  ];
  return hazards.filter((hazard) => hazard !== false);
}
