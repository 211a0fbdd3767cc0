import { destinationsIn } from "../../config/flow.ts";
import type { Flows } from "../../config/flows.ts";
import { formatDuration } from "../../core/duration.ts";
import { MAX_BODY_BYTES } from "../../core/limits.ts";
import { errorText, formatBytes } from "../../core/text.ts";
import { JetStream } from "../../destinations/jetstream/jetstream.ts";
import type { Link, Nats } from "../../destinations/jetstream/nats.ts";
import {
  type Room,
  type ServerSurvey,
  streamsOn,
  type StreamSurvey,
  surveyServer,
  surveyStream,
} from "../../destinations/jetstream/survey.ts";
import { type Check, failure, ok, warning } from "./check.ts";

/** NATS's own default. A shorter window leaves little time to retry a publish whose acknowledgement was lost. */
const SHORTEST_WINDOW_MS = 120_000;
const NEARLY_FULL = 0.8;

export async function checkNats(nats: Nats, flows: Flows): Promise<Check[]> {
  const destinations = destinationsIn(flows.values()).filter((destination) =>
    destination instanceof JetStream
  );
  if (destinations.length === 0 && flows.size > 0) return [];
  await nats.start();
  const { link, lastError } = nats;
  if (!link) {
    const fix = "Check NATS_URL and the credentials, and that the server is up.";
    return [failure("nats", `cannot connect: ${lastError}`, fix)];
  }

  let server: ServerSurvey;
  try {
    server = await surveyServer(link);
  } catch (error) {
    const fix = "Start nats-server with --jetstream, and let this account use it.";
    return [failure("nats", `JetStream does not answer (${errorText(error)})`, fix)];
  }
  const checks = [
    ok("nats", `connected to nats-server ${server.version}, with JetStream`),
    ...checkRoom("nats", server.room, "Raise the account's limit, or make room."),
    checkMaxPayload(server.maxPayloadBytes),
  ];
  for (const [stream, users] of Map.groupBy(destinations, ({ stream }) => stream)) {
    checks.push(
      ...await checkStream(link, server, stream, users).catch((error) => [failure(
        `stream ${stream}`,
        `cannot be read: ${errorText(error)}`,
        "Let this user publish to $JS.API.STREAM.INFO.* and $JS.API.STREAM.NAMES, and check the cluster's health.",
      )]),
    );
  }
  return checks;
}

function checkMaxPayload(bytes: number): Check {
  const limit = `${formatBytes(bytes)}, headers included`;
  return bytes > MAX_BODY_BYTES ? ok("max_payload", limit) : warning(
    "max_payload",
    `${limit}; hookjet takes ${formatBytes(MAX_BODY_BYTES)}, and keeps what NATS refuses as failed`,
    "If a sender's bodies can be larger, raise max_payload in nats-server's configuration.",
  );
}

async function checkStream(
  link: Link,
  server: ServerSurvey,
  stream: string,
  users: JetStream[],
): Promise<Check[]> {
  const name = `stream ${stream}`;
  const patterns = [...new Set(users.map(({ pattern }) => pattern))];
  const checks: Check[] = [];
  for (const pattern of patterns) {
    for (const other of await streamsOn(link.manager, pattern)) {
      if (other === stream) continue;
      checks.push(
        failure(name, `${pattern} belongs to the stream ${other}`, "Change the flow's stream or subject."),
      );
    }
  }
  const survey = await surveyStream(link.manager, stream, users);
  if (survey) return [...judgeStream(stream, survey, server), ...checks];
  if (checks.length > 0) return checks;
  if (users.some(({ create }) => create)) return [ok(name, "does not exist yet; `serve` creates it")];
  const command = `nats stream add ${stream} --subjects '${patterns.join(",")}' --storage file --discard new`;
  return [failure(name, "does not exist", `Set \`create: true\` in the flow, or run: ${command}`)];
}

function judgeStream(stream: string, survey: StreamSurvey, server: ServerSurvey): Check[] {
  const name = `stream ${stream}`;
  const { subjects, storage, replicas, retention, discard, laggards, duplicateWindowMs, maxMessageBytes } =
    survey;
  const window = formatDuration(duplicateWindowMs);
  const edit = `nats stream edit ${stream}`;
  return [
    ok(
      name,
      `subjects ${subjects.join(" ")}, storage ${storage}, replicas ${replicas}, retention ${retention}, ` +
        `discard ${discard}, duplicate window ${window}, messages ${survey.messages}`,
    ),
    ...survey.hazards.map(({ check, problem, fix }) =>
      (check === "storage" || check === "discard" ? warning : failure)(name, problem, fix)
    ),
    server.isClustered && replicas < 3 &&
    warning(
      name,
      `with ${replicas} of the cluster's servers, it stops when one is lost`,
      `${edit} --replicas 3`,
    ),
    laggards.length > 0 &&
    warning(name, `replicas are offline or behind: ${laggards.join(", ")}`, "Bring those servers back."),
    duplicateWindowMs < SHORTEST_WINDOW_MS && warning(
      name,
      `its duplicate window is ${window}, so most retries of an unconfirmed publish must search the stream`,
      `${edit} --dupe-window 10m`,
    ),
    maxMessageBytes !== undefined && maxMessageBytes < server.maxPayloadBytes &&
    warning(name, `it refuses messages over ${formatBytes(maxMessageBytes)}`, `${edit} --max-msg-size=-1`),
    // One that discards old messages is meant to be full, and has a hazard of its own.
    ...discard === "new"
      ? checkRoom(name, survey.room, `Raise the limit with \`${edit}\`, or make room.`)
      : [],
  ].filter((check) => check !== false);
}

function checkRoom(name: string, rooms: readonly Room[], fix: string): Check[] {
  return rooms.map(({ limit, used, max }) => {
    const message = `${Math.floor(100 * used / max)}% of ${limit} is used (${used} of ${max})`;
    if (used >= max) return failure(name, `it is full: ${message}`, fix);
    return used >= NEARLY_FULL * max ? warning(name, message, fix) : ok(name, message);
  });
}
