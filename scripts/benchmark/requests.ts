import { Buffer } from "node:buffer";
import { generateKeyPairSync, type KeyObject, randomUUID, sign } from "node:crypto";
import { closeSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { createSender, sourceSchema } from "../../src/senders/mod.ts";
import type { Signed } from "../../src/senders/sender.ts";
import { tempFolder } from "../../tests/support/mod.ts";
import { bodiesOf, type Size } from "./bodies.ts";

export const PATH = "/hooks/bench";
export const DUPLICATED_EVENTS = 1000;
const SHARED_SECRET = "whsec_YmVuY2htYXJrLXNlY3JldC1ub3QtdXNlZC1lbHNld2hlcmU=";
const PUBLIC_URL = `https://bench.example${PATH}`;
const MAX_POOL_BYTES = 3e9;
const MAX_POOL_REQUESTS = 150_000;

/** Where a provider keeps its event id in the body. The others have it in a header. */
const ID_FIELDS: Record<string, string> = {
  stripe: "id",
  slack: "event_id",
  square: "event_id",
  discord: "id",
  sendgrid: "sg_event_id",
};

const ED25519 = generateKeyPairSync("ed25519");
const P256 = generateKeyPairSync("ec", { namedCurve: "P-256" });
const spki = (key: KeyObject): Buffer => key.export({ type: "spki", format: "der" });

/** hookjet holds only the public keys of these, so it cannot sign for them. */
const ASYMMETRIC: Record<
  string,
  { publicKey: string; headers(time: string, signed: Buffer): Signed["headers"] }
> = {
  discord: {
    publicKey: spki(ED25519.publicKey).subarray(-32).toString("hex"),
    headers: (time, signed) => ({
      "x-signature-timestamp": time,
      "x-signature-ed25519": sign(null, signed, ED25519.privateKey).toString("hex"),
    }),
  },
  sendgrid: {
    publicKey: spki(P256.publicKey).toString("base64"),
    headers: (time, signed) => ({
      "x-twilio-email-event-webhook-timestamp": time,
      "x-twilio-email-event-webhook-signature": sign("sha256", signed, P256.privateKey).toString("base64"),
    }),
  },
};

export interface Traffic {
  provider: string;
  size: Size;
  /** Each request is an array of this many bodies. */
  children?: number;
  /** `duplicates` repeats a thousand events; `forged` signs with another secret. */
  kind?: "duplicates" | "forged";
  /** Pools are shared, unless this differs. A ledger that is used again needs new events. */
  pool?: number;
}

export function secretFor(provider: string): string {
  return ASYMMETRIC[provider]?.publicKey ?? SHARED_SECRET;
}

export function sourceFor(provider: string): object {
  return {
    provider,
    secret: { env: "BENCH_SECRET" },
    ...["twilio", "square"].includes(provider) && { public_url: PUBLIC_URL },
    // A pool is signed once and used for minutes.
    ...["stripe", "slack", "standard_webhooks"].includes(provider) && { tolerance: "1h" },
  };
}

/** Signs one new event after another. `tail` is the part of the body that it shares with others. */
export function requestMaker(traffic: Traffic): { tails: Buffer[]; next(): Signed & { tail: number } } {
  const { provider, size, children, kind } = traffic;
  const secret = kind === "forged" ? `${SHARED_SECRET.slice(0, -8)}AAAAAAA=` : SHARED_SECRET;
  const sender = createSender(v.parse(sourceSchema, sourceFor(provider)), {
    readSecrets: () => ({ values: [secret], problems: [] }),
  });
  const idField = ID_FIELDS[provider];
  let bodies = bodiesOf(size);
  if (children) {
    bodies = [`[${Array.from({ length: children }, (_, index) => bodies[index % bodies.length])}]`];
  }
  // The later of two equal keys wins, so a body's own id and type must give way.
  if (idField) {
    bodies = bodies.map((body) =>
      JSON.stringify({ ...JSON.parse(body), [idField]: undefined, type: "bench.event" }).slice(1)
    );
  }
  const tails = bodies.map((body) => Buffer.from(body));
  let count = 0;

  function next(): Signed & { tail: number } {
    const number = kind === "duplicates" ? count++ % DUPLICATED_EVENTS : count++;
    const id = kind === "duplicates"
      ? `evt_${number}`
      : `evt_${randomUUID().replaceAll("-", "").slice(0, 24)}`;
    const tail = number % tails.length;
    const body = idField
      ? Buffer.concat([Buffer.from(`{"${idField}":"${id}",`), tails[tail]!])
      : tails[tail]!;
    const url = `http://127.0.0.1${PATH}`;
    const asymmetric = ASYMMETRIC[provider];
    if (!asymmetric) return { ...sender.sign({ url, id, type: "push", attempt: 1, body }), tail };
    const time = String(Math.floor(Date.now() / 1000));
    const headers = asymmetric.headers(time, Buffer.concat([Buffer.from(time), body]));
    return { url, headers: { ...headers, "content-type": "application/json" }, body, tail };
  }
  return { tails, next };
}

const pools = new Map<string, string>();

/** The path of a file of signed requests, in the form that load.lua reads. */
export function poolFor(traffic: Traffic): string {
  const key = JSON.stringify([traffic.provider, traffic.size, traffic.children, traffic.kind, traffic.pool]);
  if (!pools.has(key)) pools.set(key, writePool(traffic));
  return pools.get(key)!;
}

function writePool(traffic: Traffic): string {
  const { tails, next } = requestMaker(traffic);
  const path = join(tempFolder(), "requests");
  const file = openSync(path, "w");
  const record = (
    tail: number,
    bytes: Uint8Array,
  ): Uint8Array[] => [Buffer.from(`${tail} ${bytes.length}\n`), bytes];
  writeSync(
    file,
    Buffer.concat([Buffer.from(`${tails.length}\n`), ...tails.flatMap((tail) => record(0, tail))]),
  );

  // Public-key signatures are slow to make, and as slow to check.
  const most = traffic.provider in ASYMMETRIC ? MAX_POOL_REQUESTS / 3 : MAX_POOL_REQUESTS;
  const count = Math.min(most, Math.ceil(MAX_POOL_BYTES / tails[0]!.length));
  for (let index = 0; index < count; index++) {
    const { url, headers, body, tail } = next();
    const { pathname, search } = new URL(url);
    const fields = Object.entries({ host: "127.0.0.1", ...headers, "content-length": body.length });
    const head = `POST ${pathname}${search} HTTP/1.1\r\n${
      fields.map(([name, value]) => `${name}: ${value}\r\n`).join("")
    }\r\n`;
    const own = body.subarray(0, body.length - tails[tail]!.length);
    writeSync(file, Buffer.concat(record(tail, Buffer.concat([Buffer.from(head), own]))));
  }
  closeSync(file);
  return path;
}
