import type { NatsConnection } from "nats";
import type { Message } from "../message.ts";

/** Not in the client's published interface, which has no hook between its buffer and its socket. */
interface Internals {
  protocol: { outbound: { reset(): void }; flushPending(): void };
}

/**
 * The client gathers publishes and writes them later. A process that is frozen in between would send them on
 * waking, after another instance has. So each message given to the returned function has its lock checked
 * again just before the write. If one has lost it, nothing is written and the connection starts afresh.
 */
export function writeFence(connection: NatsConnection): (message: Pick<Message, "isHeld">) => void {
  const { protocol } = connection as unknown as Internals;
  const flush = protocol.flushPending.bind(protocol);
  const unwritten: Pick<Message, "isHeld">[] = [];

  protocol.flushPending = function flushIfHeld(): void {
    const held = unwritten.every((message) => message.isHeld());
    unwritten.length = 0;
    if (held) return flush();
    protocol.outbound.reset();
    // It is refused only by a connection that is closing anyway.
    void connection.reconnect().catch(() => {});
  };
  return (message) => void unwritten.push(message);
}
