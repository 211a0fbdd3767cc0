// Real servers and a real hookjet on loopback, for the tests and for scripts. A test reads like this:
//
//   await using gateway = await startGateway();
//   assertReply(await gateway.deliver({ id: "evt_1" }), 200, "dispatched");
//   assert.deepEqual(senderIds(await gateway.nats.messages()), ["evt_1"]);
//
// Whatever is not disposed of is ended and removed when the test file or script ends, however it ends.

export * from "./assertions.ts";
export * from "./certificates.ts";
export * from "./child.ts";
export * from "./database.ts";
export * from "./eventually.ts";
export * from "./flows.ts";
export * from "./gateway.ts";
export * from "./hookdeck.ts";
export * from "./nats.ts";
export * from "./pgbouncer.ts";
export * from "./ports.ts";
export * from "./postgres.ts";
export * from "./proxy.ts";
export * from "./rabbitmq.ts";
export * from "./receiver.ts";
export * from "./scratch.ts";
export * from "./server.ts";
export * from "./streams.ts";
export * from "./traffic.ts";
