// The NATS client strips a socket of all its listeners between the steps of a handshake and when it closes.
// A reset at such a moment is an error that nobody listens for, which ends the process.
import type { Socket } from "node:net";
import { NodeTransport } from "nats/lib/src/node_transport.js";

const { dial, startTLS } = NodeTransport.prototype;

NodeTransport.prototype.dial = function (address): ReturnType<typeof dial> {
  return dial.call(this, address).then(keepErrorListener);
};
NodeTransport.prototype.startTLS = function (): ReturnType<typeof startTLS> {
  return startTLS.call(this).then(keepErrorListener);
};

/** The client still learns of the failure, from the socket's close or from its own timeout. */
function keepErrorListener<S extends Socket>(socket: S): S {
  const removeAll = socket.removeAllListeners.bind(socket);
  const listen = (): S => socket.on("error", () => {});
  socket.removeAllListeners = (...names: [] | [string | symbol]): S => {
    removeAll(...names);
    return names.length === 0 ? listen() : socket;
  };
  return listen();
}
