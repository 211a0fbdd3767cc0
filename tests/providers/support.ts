// Requests as providers make them, signed with node:crypto and never by hookjet's own code.
import { createHmac } from "node:crypto";
import { SECRET } from "../support/mod.ts";

export { serve } from "../flows/support.ts";

export const FORM = "application/x-www-form-urlencoded";

export function source(provider, options = {}) {
  return { provider, secret: { env: "HOOKDECK_SIGNING_SECRET" }, ...options };
}

/** A flow into the stream WEBHOOKS, under a subject of its own. */
export function flow(name, source, rest = {}) {
  const jetstream = { stream: "WEBHOOKS", subject: `webhooks.${name}.{type}`, create: true };
  return { [name]: { source, deliver: [{ name: "bus", jetstream }], ...rest } };
}

export async function messagesOf(gateway, flow) {
  return (await gateway.nats.messages()).filter(({ headers }) => headers["ce-source"] === `/flows/${flow}`);
}

export function hmac(parts, encoding = "hex") {
  return parts.reduce((mac, part) => mac.update(part), createHmac("sha256", SECRET)).digest(encoding);
}

export function post(body, headers = {}) {
  return { method: "POST", body, headers: { "content-type": "application/json", ...headers } };
}

export function github(id, body = "{}", headers = {}) {
  return post(body, {
    "x-github-delivery": id,
    "x-github-event": "push",
    "x-hub-signature-256": `sha256=${hmac([body])}`,
    ...headers,
  });
}

export function stripe(payload, headers = {}) {
  const at = nowSeconds();
  const signature = `t=${at},v1=${hmac([`${at}.`, payload])}`;
  return post(payload, { "stripe-signature": signature, ...headers });
}

export function nowSeconds() {
  return String(Math.floor(Date.now() / 1000));
}
