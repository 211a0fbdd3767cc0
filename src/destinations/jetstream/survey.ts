import { type JetStreamManager, millis, StorageType } from "nats";
import { covers } from "../subject.ts";
import type { JetStream } from "./jetstream.ts";
import type { Link } from "./nats.ts";
import { type Hazard, streamHazards, streamInfo } from "./streams.ts";

export interface Room {
  /** The setting that sets this limit. */
  limit: string;
  used: number;
  max: number;
}

export interface ServerSurvey {
  version: string;
  maxPayloadBytes: number;
  isClustered: boolean;
  room: Room[];
}

export interface StreamSurvey {
  subjects: string[];
  storage: string;
  retention: string;
  discard: string;
  replicas: number;
  /** The names of the replicas that are offline or behind. */
  laggards: string[];
  messages: number;
  maxMessageBytes?: number;
  duplicateWindowMs: number;
  room: Room[];
  hazards: Hazard[];
}

/** Throws if the account has no JetStream. */
export async function surveyServer({ connection, manager }: Link): Promise<ServerSurvey> {
  const { storage, limits } = await manager.getAccountInfo();
  const { version, max_payload: maxPayloadBytes, cluster } = connection.info!;
  const room = limited([{ limit: "max_storage", used: storage, max: limits.max_storage }]);
  return { version, maxPayloadBytes, isClustered: Boolean(cluster), room };
}

/** Reads a stream as these destinations would find it, changing nothing. Undefined if it does not exist. */
export async function surveyStream(
  manager: JetStreamManager,
  stream: string,
  users: readonly JetStream[],
): Promise<StreamSurvey | undefined> {
  const info = await streamInfo(manager, stream);
  if (!info) return undefined;
  const { config, state, cluster } = info;
  // A subject that some flow adds when it starts is not missing.
  const added = users.filter(({ create }) => create).map(({ pattern }) => pattern);
  const hazards = users.flatMap(({ pattern }) =>
    streamHazards(info, pattern).filter(({ check }) =>
      check !== "subjects" || !added.some((wide) => covers(wide, pattern))
    )
  );
  return {
    subjects: config.subjects ?? [],
    storage: config.storage === StorageType.File ? "file" : "memory",
    retention: config.retention,
    discard: config.discard,
    replicas: config.num_replicas,
    laggards:
      cluster?.replicas?.filter(({ current, offline }) => offline || !current).map(({ name }) => name) ?? [],
    messages: state.messages,
    maxMessageBytes: config.max_msg_size > 0 ? config.max_msg_size : undefined,
    duplicateWindowMs: millis(config.duplicate_window),
    room: limited([
      { limit: "max_msgs", used: state.messages, max: config.max_msgs },
      { limit: "max_bytes", used: state.bytes, max: config.max_bytes },
    ]),
    hazards: [...new Map(hazards.map((hazard) => [hazard.problem, hazard])).values()],
  };
}

/** The streams that take messages on some subject of `pattern`. */
export async function streamsOn(manager: JetStreamManager, pattern: string): Promise<string[]> {
  return await Array.fromAsync(manager.streams.names(pattern));
}

function limited(rooms: Room[]): Room[] {
  return rooms.filter(({ max }) => max > 0);
}
