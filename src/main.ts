import process from "node:process";
import { run } from "./cli/mod.ts";

await run(process.argv.slice(2));
