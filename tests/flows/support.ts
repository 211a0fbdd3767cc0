// Flows as objects, since JSON is YAML, and a look at what the ledger says of each destination.
import { eventually, startGateway } from "../support/mod.ts";

export const WEBHOOK_SECRET = `whsec_${btoa("a key for signing test deliveries")}`;
export const HOOKDECK = { provider: "hookdeck", secret: { env: "HOOKDECK_SIGNING_SECRET" } };

export const QUICKLY = { first_delay: "20ms", max_delay: "50ms" };
/** Keeps the retry loop out of a test of what the sender's own retry does. */
export const NOT_SOON = { first_delay: "1h" };

export function webhook(receiver, options = {}) {
  return { webhook: { url: receiver.url, secret: { env: "WEBHOOK_SECRET" }, ...options } };
}

export function stream(name, create = true) {
  return { jetstream: { stream: name, subject: name.toLowerCase(), create } };
}

export function asYaml(flows) {
  return Object.fromEntries(
    Object.entries(flows).map(([name, flow]) => [name, JSON.stringify({ source: HOOKDECK, ...flow })]),
  );
}

/** One gateway for all the tests of a file. A flow's source is Hookdeck unless it names another. */
export async function serve(flows, options = {}) {
  const gateway = await startGateway({
    ...options,
    flows: asYaml(flows),
    env: { WEBHOOK_SECRET, ...options.env },
  });
  Deno.test.afterAll(() => gateway[Symbol.asyncDispose]());
  return gateway;
}

export function answer(status, headers = {}) {
  return () => new Response(null, { status, headers });
}

/** Gives each responder one request, and the last one all the rest. */
export function inTurn(...responders) {
  return (request) => (responders.length > 1 ? responders.shift() : responders[0])(request);
}

export function requestsFor(receiver, senderId) {
  return receiver.requests.filter(({ headers }) => headers["hookjet-event-id"] === senderId);
}

export async function storyOf(gateway, id) {
  const [row] = await gateway.database
    .sql`select story from hookjet.events where ${id} in (id::text, sender_id)`;
  return row?.story;
}

/** Resolves with the ledger's record of one destination, once it is in `state`. */
export function waitForDelivery(gateway, id, name, state) {
  return eventually(async () => {
    const delivery = (await storyOf(gateway, id)).deliveries.find((delivery) => delivery.name === name);
    if (delivery.state === state) return delivery;
    throw new Error(`${name} is not ${state}: ${JSON.stringify(delivery)}`);
  });
}

/** Sends again while the retry loop or an async try has the event's lock, as a sender would. */
export function redeliver(gateway, options) {
  return eventually(async () => {
    const reply = await gateway.deliver(options);
    return reply.outcome !== "in_flight" && reply;
  });
}
