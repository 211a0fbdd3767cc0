#!/usr/bin/env -S deno run --allow-all
// hookjet with one fault put in: its messages reach NATS with the id header under a name that means nothing.
import { Buffer } from "node:buffer";
import { Socket } from "node:net";

const HEADER = "Nats-Msg-Id:";
const write = Socket.prototype.write;

Socket.prototype.write = function writeWithoutId(
  this: Socket,
  data: string | Uint8Array,
  ...rest: unknown[]
) {
  const bytes = Buffer.from(data);
  for (let at = bytes.indexOf(HEADER); at >= 0; at = bytes.indexOf(HEADER, at)) bytes.write("X", at);
  return Reflect.apply(write, this, [bytes, ...rest]);
};

await import("../../../src/main.ts");
