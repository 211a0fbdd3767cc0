import { STREAM } from "./flows.ts";
import type { Stage } from "./stage.ts";

const FILLER = "DRILL.filler";
/** A limit below what the stream holds would evict messages, so it is set above, and the gap is filled. */
const HEADROOM = 5000;
const AT_ONCE = 500;

/**
 * Runs `work` while the stream is at its `max_msgs`. At `max_bytes`, nats-server 2.9 can evict its oldest
 * message despite `discard: new`, which would be another fault: one that destroys what is stored.
 */
export async function whileFull(stage: Stage, work: () => Promise<unknown>): Promise<void> {
  await stage.jetstream(async ({ streams }) => {
    const { config, state } = await streams.info(STREAM);
    const subjects = [...new Set([...config.subjects, FILLER])];
    await streams.update(STREAM, { subjects, max_msgs: state.messages + HEADROOM });
  });
  await stage.jetstream(async (manager) => {
    const client = manager.jetstream();
    try {
      for (let sent = 0; sent <= HEADROOM; sent += AT_ONCE) {
        await Promise.all(Array.from({ length: AT_ONCE }, () => client.publish(FILLER)));
      }
    } catch (error) {
      if (/maximum messages exceeded/.test(String(error))) return;
      throw error;
    }
    throw new Error("The stream is not full yet");
  });
  await work();
  await stage.jetstream(({ streams }) => streams.update(STREAM, { max_msgs: -1 }));
}

export function isFiller(subject: string): boolean {
  return subject === FILLER;
}
