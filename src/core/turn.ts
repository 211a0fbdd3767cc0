import { setImmediate } from "node:timers";

let next: Promise<void> | undefined;

/** Resolves once the sockets that are ready now have been read, for all who ask in one turn of the event loop. */
export function endOfTurn(): Promise<void> {
  return next ??= new Promise((resolve) =>
    setImmediate(() => {
      next = undefined;
      resolve();
    })
  );
}
