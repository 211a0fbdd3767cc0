import { STREAM } from "./flows.ts";
import type { Stage } from "./stage.ts";

const FILLER = "DRILL.filler";
/** A limit below what the stream holds would evict messages, so it is set above, and the gap is filled. */
const HEADROOM_BYTES = 8 * 1024 * 1024;
const FILLER_SIZES = [512 * 1024, 16 * 1024, 256];

/** Runs `work` while the stream is at its `max_bytes`. */
export async function whileFull(stage: Stage, work: () => Promise<unknown>): Promise<void> {
  await stage.jetstream(async ({ streams }) => {
    const { config, state } = await streams.info(STREAM);
    const subjects = [...new Set([...config.subjects, FILLER])];
    await streams.update(STREAM, { subjects, max_bytes: state.bytes + HEADROOM_BYTES });
  });
  for (const size of FILLER_SIZES) {
    await stage.jetstream(async (manager) => {
      const client = manager.jetstream();
      try {
        for (let bytes = 0; bytes <= HEADROOM_BYTES; bytes += size) {
          await client.publish(FILLER, new Uint8Array(size));
        }
      } catch (error) {
        if (!/maximum bytes exceeded/.test(String(error))) throw error;
      }
    });
  }
  await work();
  await stage.jetstream(({ streams }) => streams.update(STREAM, { max_bytes: -1 }));
}

export function isFiller(subject: string): boolean {
  return subject === FILLER;
}
