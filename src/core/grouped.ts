/**
 * Turns a function over many inputs into one over a single input. Calls that arrive while `run` is busy
 * form its next group, so there is no timer and an idle caller does not wait.
 */
export function grouped<Input, Output>(
  run: (inputs: Input[]) => Promise<Output[]>,
): (input: Input) => Promise<Output> {
  let queue: (PromiseWithResolvers<Output> & { input: Input })[] = [];
  let busy = false;

  async function drain(): Promise<void> {
    while (queue.length > 0) {
      const group = queue;
      queue = [];
      try {
        const outputs = await run(group.map(({ input }) => input));
        group.forEach(({ resolve }, index) => resolve(outputs[index]!));
      } catch (error) {
        for (const { reject } of group) reject(error);
      }
    }
    busy = false;
  }

  return function call(input: Input): Promise<Output> {
    const waiter = { input, ...Promise.withResolvers<Output>() };
    queue.push(waiter);
    if (!busy) queueMicrotask(drain);
    busy = true;
    return waiter.promise;
  };
}
