import assert from "node:assert/strict";
import { join } from "node:path";
import { asYaml, WEBHOOK_SECRET } from "../flows/support.ts";
import { Child, HOOKJET, startGateway } from "../support/mod.ts";

export { answer, NOT_SOON, requestsFor, stream, waitForDelivery, webhook } from "../flows/support.ts";

export const BUS = {
  name: "bus",
  jetstream: { stream: "WEBHOOKS", subject: "webhooks.{type}", create: true },
};
/** The first failure spends the retries. */
export const NO_RETRIES = { for: "0s" };

export function start(flows, options = {}) {
  return startGateway({ ...options, flows: asYaml(flows), env: { WEBHOOK_SECRET, ...options.env } });
}

/** Commands see the new flow at once, and the server after a restart. */
export function rewriteFlow(gateway, name, flow) {
  Deno.writeTextFileSync(join(gateway.folder, `flows/${name}.yaml`), asYaml({ flow }).flow);
}

export function numbered(count, prefix = "evt") {
  return Array.from({ length: count }, (_, index) => `${prefix}_${index}`);
}

export async function deliverAll(gateway, ids, options = {}) {
  for (let at = 0; at < ids.length; at += 100) {
    await Promise.all(ids.slice(at, at + 100).map((id) => gateway.deliver({ id, ...options })));
  }
}

/** Runs a command with --json, checks its exit code, and returns its summary. */
export async function summary(gateway, code, ...args) {
  const result = await gateway.cli(...args, "--json");
  assert.equal(result.code, code, result.stdout + result.stderr);
  return JSON.parse(result.stdout);
}

export async function listed(gateway, ...args) {
  return (await gateway.json("events", ...args)).map(({ senderId }) => senderId);
}

export function inBackground(gateway, ...args) {
  return new Child([HOOKJET, ...args], { cwd: gateway.folder, env: gateway.env });
}

/** Runs a command on a pseudo-terminal, which takes both of its outputs. */
export function onTerminal(gateway, args, stdin = "") {
  const command = ["script", "--quiet", "--return", "--command", `"$HOOKJET" ${args}`, "/dev/null"];
  return new Child(command, { cwd: gateway.folder, env: { ...gateway.env, HOOKJET }, stdin }).result();
}
