// The suites that time what operators do, and a ledger that has grown.
import { setTimeout as sleep } from "node:timers/promises";
import { Child, type Database, eventually, type Gateway, HOOKJET, request } from "../../tests/support/mod.ts";
import { USUAL } from "./ingestion.ts";
import { type Figures, measure, offerLoad } from "./measure.ts";
import { median, printTable, type Results } from "./report.ts";
import { createRig, type Program, streamCount, temporaryDatabase } from "./rig.ts";
import { seed } from "./seed.ts";
import { type Bench, compare, interleave } from "./suite.ts";
import { peakMegabytes } from "./usage.ts";

const MILLION = 1_000_000;

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function repeated(times: number, work: () => Promise<unknown>): Promise<Figures> {
  const runs: number[] = [];
  for (let run = 0; run < times; run++) runs.push(await timed(work));
  return { "median ms": median(runs), "slowest ms": Math.max(...runs) };
}

export async function startup(bench: Bench): Promise<void> {
  const programs: Program[] = ["hookjet", "hookjet on Bun"];
  await interleave(bench, "Start-up", programs.map((name) => ({ name })), async ({ name }) => {
    await using stack = new AsyncDisposableStack();
    const gateway = await createRig(bench.postgres, { ...USUAL, program: name }, stack);
    await gateway.json("migrate");
    return {
      "serve until ready, ms": await timed(() => gateway.start()),
      "--version, ms": await timed(() => gateway.cli("--version")),
      "validate, ms": await timed(() => gateway.json("validate")),
      "events, ms": await timed(() => gateway.json("events")),
    };
  });
}

export async function backlog(bench: Bench): Promise<void> {
  await interleave(bench, "Backlog", [{ name: "an outage of NATS" }], async () => {
    await using stack = new AsyncDisposableStack();
    const gateway = await (await createRig(bench.postgres, USUAL, stack)).start();
    await gateway.nats.stop();
    const load = await offerLoad(gateway, USUAL, 2 * bench.seconds);
    const kept = await gateway.database.count("events");
    await gateway.nats.start();
    const ms = await timed(() =>
      eventually(async () => await streamCount(gateway) === kept, { timeoutMs: 120_000 })
    );
    return { "drained/s": kept / ms * 1000, "kept/s during it": kept / load.seconds, "events": kept };
  });
}

export async function disk(bench: Bench): Promise<void> {
  const cases = (["0.9 KB", "7.7 KB"] as const).map((size) => ({ ...USUAL, size, name: size }));
  await interleave({ ...bench, rounds: 1 }, "GB per million events", cases, async (one) => {
    await using stack = new AsyncDisposableStack();
    const gateway = await (await createRig(bench.postgres, one, stack)).start();
    const { sql } = gateway.database;
    const [before] = await sql`select pg_current_wal_lsn() as lsn`;
    const { answered } = await offerLoad(gateway, one, 2 * bench.seconds);
    const [after] = await sql`
      select pg_total_relation_size('hookjet.events') as keys, pg_total_relation_size('hookjet.bodies') as bodies,
        pg_current_wal_lsn() - ${before!.lsn} as "WAL written"
    `;
    const { state } = await (await gateway.nats.manager()).streams.info("BENCH");
    return Object.fromEntries(
      Object.entries({ ...after, stream: state.bytes }).map((
        [name, bytes],
      ) => [name, Number(bytes) / answered / 1000]),
    );
  });
}

async function migrated(bench: Bench, stack: AsyncDisposableStack): Promise<Database> {
  const database = await temporaryDatabase(bench.postgres, stack);
  await using rig = new AsyncDisposableStack();
  await (await createRig(bench.postgres, { ...USUAL, database }, rig)).json("migrate");
  return database;
}

/** Ten million events, with more past their time than retention can prune during the runs. */
export async function grown(bench: Bench): Promise<void> {
  await using stack = new AsyncDisposableStack();
  const database = await migrated(bench, stack);
  await seed(database, { events: 10 * MILLION, days: 33, bodyDays: 10, labels: false });
  const seededAt = new Date();
  const countRows = async (): Promise<number> =>
    await database.count("bodies") + await database.count("events");
  const before = await countRows();
  await compare(bench, "A grown ledger, 0.9 KB", [{ ...USUAL, name: "empty" }, {
    ...USUAL,
    name: "ten million",
    database,
  }], [["ten million", "empty"]]);
  const [{ overdue, added }] = await database.sql<[{ overdue: number; added: number }]>`
    select count(*) filter (where received_at < now() - interval '30 days 1 hour')::int as overdue,
      count(*) filter (where received_at > ${seededAt})::int as added
    from hookjet.events
  `;
  const pruned = before + 2 * added - await countRows();
  if (overdue === 0 || pruned === 0) throw new Error("Retention was not at work throughout the runs");
  console.log(
    `Retention pruned ${pruned.toLocaleString("en")} rows, while ${
      added.toLocaleString("en")
    } events came.\n`,
  );
}

/** Searching, replaying and reconciling a million events. */
export async function recovery(bench: Bench): Promise<void> {
  await using stack = new AsyncDisposableStack();
  const database = await migrated(bench, stack);
  await seed(database, { events: MILLION, days: 5, bodyDays: 7, labels: true });
  const gateway = await (await createRig(bench.postgres, { ...USUAL, database }, stack)).start();
  const [sent] = await gateway.json("send", "bench");
  printTable("A million events", await timeReads(gateway, sent.reply.id, sent.senderId));
  await gateway.stop();

  const bulk: Results = new Map();
  bulk.set("ingestion, for comparison", {
    "events/s": (await measure(bench, { ...USUAL, name: "ingestion" }))["events/s"]!,
  });
  bulk.set(
    "replay --again",
    await timeCommand(gateway, "replay", "--flow", "bench", "--state", "delivered", "--again", "--yes"),
  );
  const count = await streamCount(gateway);
  if (count < MILLION - 10) throw new Error(`The replay left ${count} messages in the stream`);
  bulk.set("reconcile", await timeCommand(gateway, "reconcile", "--flow", "bench", "--state", "delivered"));
  printTable("A million events", bulk);
}

async function timeReads(gateway: Gateway, id: string, senderId: string): Promise<Results> {
  const [{ token }] = await gateway.json("token", "create", "bench", "--scope", "read,payload");
  const signedIn = await gateway.admin("/sign-in", {
    method: "POST",
    headers: { origin: gateway.adminUrl },
    body: new URLSearchParams({ token }),
    redirect: "manual",
  });
  const headers = {
    authorization: `Bearer ${token}`,
    cookie: signedIn.headers.getSetCookie()[0]!.split(";")[0]!,
  };
  const filters = [
    ...[
      "flow=bench",
      "state=delivered",
      "state=dismissed",
      "state=unfinished",
      "type=type.7",
      "type=rare.type",
    ],
    ...["tenant=tenant_7", "tenant=rare_tenant", "destination=one", "destination=rare", "since=4d&until=3d"],
    ...["type=type.7&tenant=tenant_8", "flow=bench&state=failed"],
  ];
  const paths = new Map([
    ["API: an event", `/api/events/${id}`],
    ["API: by the sender's id", `/api/events?senderId=${senderId}`],
    ["API: no filter", "/api/events"],
    ...filters.map((filter) => [`API: ${filter}`, `/api/events?${filter}`] as const),
    ["API: text in the last hour's bodies", "/api/events?text=nowhere&since=1h"],
    ["console: overview", "/"],
    ["console: events", "/events"],
    ["console: an event", `/events/${id}`],
    ["/metrics", "/metrics"],
  ]);

  const results: Results = new Map();
  for (const [name, path] of paths) {
    results.set(
      name,
      await repeated(15, async () => {
        const { status, text } = await request(gateway.adminUrl + path, { headers, redirect: "manual" });
        if (status !== 200) throw new Error(`${path} answered ${status}: ${text}`);
      }),
    );
  }
  results.set("hookjet show", await repeated(3, () => gateway.show(senderId)));
  results.set("hookjet events", await repeated(3, () => gateway.json("events")));
  return results;
}

async function timeCommand(gateway: Gateway, ...args: string[]): Promise<Figures> {
  const start = performance.now();
  const child = new Child([HOOKJET, ...args, "--json"], { cwd: gateway.folder, env: gateway.env });
  const ended = child.result({ timeoutMs: 900_000 });
  const peaks: number[] = [];
  while (await Promise.race([sleep(500, true), ended.then(() => false)])) {
    peaks.push(peakMegabytes(child.pid) || peaks.at(-1)!);
  }
  const seconds = (performance.now() - start) / 1000;
  const { code, stdout, stderr } = await ended;
  if (code !== 0) throw new Error(`hookjet ${args[0]} exited with ${code}:\n${stdout}${stderr}`);
  return {
    "events/s": JSON.parse(stdout).matched / seconds,
    "peak MB after a quarter": peaks[Math.floor(peaks.length / 4)]!,
    "peak MB": peaks.at(-1)!,
  };
}
