import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import * as v from "valibot";
import { secretReader } from "../../src/core/secret.ts";
import { createSender, sourceSchema } from "../../src/senders/mod.ts";
import { selectorSchema } from "../../src/senders/selector.ts";

export const NOW = 1_800_000_000_000;
export const PUBLIC_URL = "https://hooks.example.com/in";
export const FORM = { "content-type": "application/x-www-form-urlencoded" };

/** A sender as a flow would make it. `secrets` stands for `source.secret`; an undefined one is unset. */
export function senderFor(source, { secrets = ["secret"], key, env = {}, ...options } = {}) {
  const refs = secrets.map((_, index) => ({ env: `SECRET_${index}` }));
  const values = Object.fromEntries(secrets.map((secret, index) => [`SECRET_${index}`, secret]));
  return createSender(
    v.parse(sourceSchema, source.provider === "none" ? source : { secret: refs, ...source }),
    {
      ...options,
      key: key?.map((text) => v.parse(selectorSchema, text)),
      readSecrets: secretReader({ ...values, ...env }, "."),
    },
  );
}

export function request(body, headers = {}, url = "http://127.0.0.1/in") {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  return {
    method: "POST",
    url,
    headers: new Headers({ "content-type": "application/json", ...headers }),
    body: body instanceof Uint8Array ? body : new TextEncoder().encode(text),
  };
}

export function mac(secret, text, encoding = "hex", algorithm = "sha256") {
  return createHmac(algorithm, secret).update(text).digest(encoding);
}

export function outcome(sender, incoming, nowMs = NOW) {
  return sender.verify(incoming, nowMs)?.outcome ?? "verified";
}

export function single(sender, incoming) {
  const contents = sender.read(incoming);
  assert.equal(contents.kind, "single");
  return contents.event;
}

export function identityOf(sender, incoming) {
  const { identity, refusal } = single(sender, incoming);
  assert.equal(refusal, undefined);
  return identity;
}

export function childrenOf(sender, incoming) {
  const contents = sender.read(incoming);
  assert.equal(contents.kind, "batch");
  return contents.children;
}

export function textOf(bytes) {
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
}

export function withByteChanged(incoming, index) {
  const body = incoming.body.slice();
  body[index] ^= 1;
  return { ...incoming, body };
}
