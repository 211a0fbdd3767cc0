import { cpus, totalmem } from "node:os";
import process from "node:process";
import { Argument, program } from "commander";
import { Database, mustRun, startPostgres } from "../../tests/support/mod.ts";
import { connections, destinations, features, headline, network, schemes, sizes } from "./ingestion.ts";
import { latency } from "./latency.ts";
import { backlog, disk, grown, recovery, startup } from "./operations.ts";
import type { Suite } from "./suite.ts";

const SUITES: Record<string, Suite> = {
  headline,
  connections,
  sizes,
  schemes,
  features,
  destinations,
  network,
  latency,
  backlog,
  startup,
  disk,
  recovery,
  grown,
};

program.name("scripts/bench")
  .description("Measures hookjet beside a plain per-request ledger and a relay with no ledger.")
  .addArgument(new Argument("[suites...]").choices([...Object.keys(SUITES), "all"]).default(["headline"]))
  .option("--rounds <count>", "interleaved rounds, of which the median is reported", Number, 3)
  .option("--warm-up <seconds>", "load before each run", Number, 5)
  .option("--seconds <count>", "length of each run", Number, 3)
  .option("--only <pattern>", "only the cases whose names match this regular expression", "")
  .parse(process.argv);

const names: string[] = program.processedArgs[0];
const { rounds, warmUp, seconds, only } = program.opts();

await using postgres = await startPostgres({ durable: true });
await using admin = new Database(postgres.url());
const [server] = await admin
  .sql`select current_setting('server_version') as version, current_setting('fsync') as fsync`;
console.log(
  `${cpus().length} cores of ${cpus()[0]!.model}, ${
    Math.round(totalmem() / 2 ** 30)
  } GiB. Deno ${Deno.version.deno}, ` +
    `Postgres ${server!.version} with fsync ${server!.fsync}, ${
      (await mustRun(["nats-server", "--version"])).trim()
    }.\n`,
);
for (const name of names.includes("all") ? Object.keys(SUITES) : names) {
  await SUITES[name]!({ postgres, rounds, warmUp, seconds, only: new RegExp(only) });
}
