import type { Command } from "commander";
import { NAME, NAME_RULE } from "../config/flow_schema.ts";
import { type Access, SCOPES } from "../core/access.ts";
import { parseDuration } from "../core/duration.ts";
import { suggest } from "../core/text.ts";
import { createToken, listTokens, revokeToken } from "../ledger/tokens.ts";
import { withLedger } from "./context.ts";
import { examples, print, printJson, say, UsageError } from "./output.ts";

const TOKEN_NAME = /^[A-Za-z0-9][\w.@-]{0,63}$/;
const LONGEST_LIFE_MS = 3650 * 86_400_000;

interface CreateOptions {
  scope?: string[];
  flow?: string[];
  expires?: string;
  json?: boolean;
}

function commaList(text: string, earlier: string[] = []): string[] {
  return [...new Set([...earlier, ...text.split(",").map((item) => item.trim())])];
}

export function tokenCommand(program: Command): void {
  const token = program.command("token")
    .description("make, list and revoke tokens for the API and the console")
    .addHelpText("after", examples("hookjet token create on-call --scope read,payload,replay"));
  token.command("create")
    .description("make a token and print it, once")
    .argument("<name>", "recorded as the actor of all that the token does")
    .option("--scope <scopes>", `any of ${SCOPES.join(", ")}, joined by commas (default: read)`, commaList)
    .option("--flow <flows>", "only these flows, joined by commas (default: all)", commaList)
    .option("--expires <duration>", "such as 12h or 90d (default: never)")
    .option("--json", "print the token and what it may do as JSON")
    .addHelpText(
      "after",
      examples("hookjet token create billing --scope read,replay --flow stripe --expires 90d"),
    )
    .action(create);
  token.command("list")
    .description("list the tokens, without their secrets")
    .option("--json", "print one JSON object for each token")
    .addHelpText("after", examples("hookjet token list"))
    .action(list);
  token.command("revoke")
    .description("end a token and its sign-ins, on every instance at once")
    .argument("<name>")
    .addHelpText("after", examples("hookjet token revoke billing"))
    .action(revoke);
}

function parseAccess(name: string, { scope = ["read"], flow }: CreateOptions): Access {
  if (!TOKEN_NAME.test(name)) {
    throw new UsageError("A token's name is letters, digits and _ . @ -, at most 64.");
  }
  const strange = scope.find((given) => !SCOPES.some((known) => known === given));
  if (strange !== undefined) {
    throw new UsageError(`There is no scope "${strange}". ${suggest(strange, SCOPES)}`);
  }
  if (flow?.some((name) => !NAME.test(name))) throw new UsageError(`--flow takes names of ${NAME_RULE}.`);
  return { name, scopes: SCOPES.filter((known) => scope.includes(known)), flows: flow ?? null };
}

async function create(name: string, options: CreateOptions): Promise<void> {
  const access = parseAccess(name, options);
  const lifeMs = options.expires === undefined ? undefined : parseDuration(options.expires) ?? 0;
  if (lifeMs !== undefined && (lifeMs === 0 || lifeMs > LONGEST_LIFE_MS)) {
    throw new UsageError("--expires takes a duration such as 12h or 90d, up to 3650d.");
  }
  const expiresAt = lifeMs === undefined ? undefined : new Date(Date.now() + lifeMs);
  const token = await withLedger(({ db }) => createToken(db, access, expiresAt));
  if (!token) {
    throw new Error(`There is a token named ${name} already. Revoke it first, or take another name.`);
  }
  if (options.json) return printJson({ ...access, expiresAt: expiresAt ?? null, token });
  say(`The token ${name} has ${access.scopes.join(", ")} on ${flowsText(access)}. It is shown only now.`);
  print(token);
}

async function list({ json }: { json?: boolean }): Promise<void> {
  const tokens = await withLedger(({ db }) => listTokens(db));
  if (json) return tokens.forEach(printJson);
  if (tokens.length === 0) return say("There are no tokens. `hookjet token create NAME` makes one.");
  const rows = [
    ["NAME", "SCOPES", "FLOWS", "CREATED", "EXPIRES"],
    ...tokens.map(({ name, scopes, flows, createdAt, expiresAt }) => [
      name,
      scopes.join(","),
      flows?.join(",") ?? "*",
      createdAt.toISOString(),
      expiresAt?.toISOString() ?? "never",
    ]),
  ];
  const widths = rows[0]!.map((_, column) => Math.max(...rows.map((row) => row[column]!.length)));
  for (const row of rows) print(row.map((cell, column) => cell.padEnd(widths[column]!)).join("  ").trimEnd());
}

function revoke(name: string): Promise<void> {
  return withLedger(async ({ db }) => {
    if (await revokeToken(db, name)) return say(`Revoked the token ${name}.`);
    const names = (await listTokens(db)).map((token) => token.name);
    throw new Error(`There is no token "${name}". ${suggest(name, names)}`);
  });
}

function flowsText({ flows }: Access): string {
  return flows ? flows.join(", ") : "every flow";
}
