import { hash, randomBytes } from "node:crypto";
import { and, eq, gt, isNull, lt, or, sql } from "drizzle-orm";
import type { Access } from "../core/access.ts";
import type { Database } from "./ledger.ts";
import { signIns, tokens } from "./schema.ts";

/** Lets people and secret scanners recognise a token. */
const PREFIX = "hjt_";
const NOW = sql`now()`;
const ACCESS = { name: tokens.name, scopes: tokens.scopes, flows: tokens.flows };
const IS_LIVE = or(isNull(tokens.expiresAt), gt(tokens.expiresAt, NOW));

export interface TokenRecord extends Access {
  createdAt: Date;
  expiresAt: Date | null;
}

function newSecret(): string {
  return randomBytes(32).toString("base64url");
}

function digest(secret: string): string {
  return hash("sha256", secret, "hex");
}

/** Returns the token, of which only a hash is kept. Undefined if the name is taken. */
export async function createToken(
  db: Database,
  access: Access,
  expiresAt?: Date,
): Promise<string | undefined> {
  const token = PREFIX + newSecret();
  const rows = await db.insert(tokens).values({ ...access, hash: digest(token), expiresAt })
    .onConflictDoNothing().returning({ name: tokens.name });
  return rows.length > 0 ? token : undefined;
}

export function listTokens(db: Database): Promise<TokenRecord[]> {
  const { createdAt, expiresAt } = tokens;
  return db.select({ ...ACCESS, createdAt, expiresAt }).from(tokens).orderBy(tokens.name);
}

/** Also ends the token's sign-ins. False if there is no such token. */
export async function revokeToken(db: Database, name: string): Promise<boolean> {
  return (await db.delete(tokens).where(eq(tokens.name, name)).returning({ name: tokens.name })).length > 0;
}

export async function accessOfToken(db: Database, token: string): Promise<Access | undefined> {
  return (await db.select(ACCESS).from(tokens).where(and(eq(tokens.hash, digest(token)), IS_LIVE)))[0];
}

/** Returns the secret for a browser's cookie, and clears away the sign-ins that have expired. */
export async function startSignIn(db: Database, { name }: Access, forMs: number): Promise<string> {
  const secret = newSecret();
  await db.delete(signIns).where(lt(signIns.expiresAt, NOW));
  await db.insert(signIns).values({
    hash: digest(secret),
    token: name,
    expiresAt: new Date(Date.now() + forMs),
  });
  return secret;
}

export async function accessOfSignIn(db: Database, secret: string): Promise<Access | undefined> {
  const [access] = await db.select(ACCESS).from(signIns).innerJoin(tokens, eq(tokens.name, signIns.token))
    .where(and(eq(signIns.hash, digest(secret)), gt(signIns.expiresAt, NOW), IS_LIVE));
  return access;
}

export async function endSignIn(db: Database, secret: string): Promise<void> {
  await db.delete(signIns).where(eq(signIns.hash, digest(secret)));
}
