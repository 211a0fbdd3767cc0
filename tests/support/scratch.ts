// Temporary files, and the record of processes that must not outlive this one.
import { dirname, join } from "node:path";

export const ROOT: string = join(import.meta.dirname!, "../..");

// The sweeper is held on to, because collecting it would close its stdin.
let scratch: { path: string; sweeper: Deno.ChildProcess } | undefined;

function scratchPath(): string {
  if (scratch) return scratch.path;
  const path = Deno.makeTempDirSync({ prefix: "hookjet-scratch-" });
  // Under root, the servers run as nobody.
  Deno.chmodSync(path, 0o711);
  Deno.mkdirSync(join(path, "pids"));
  const sweeper = new Deno.Command(join(import.meta.dirname!, "sweep.sh"), {
    args: [path],
    detached: true,
    stdin: "piped",
    stdout: "null",
    stderr: "null",
  }).spawn();
  sweeper.unref();
  scratch = { path, sweeper };
  return path;
}

/** A new folder holding `files`, by relative path. It is removed when this test file or script ends. */
export function tempFolder(files: Record<string, string | Uint8Array> = {}): string {
  const folder = Deno.makeTempDirSync({ dir: scratchPath() });
  Deno.chmodSync(folder, 0o711);
  for (const [name, content] of Object.entries(files)) writeFile(join(folder, name), content);
  return folder;
}

/** Makes any missing folders, and returns `path`. */
export function writeFile(path: string, content: string | Uint8Array): string {
  Deno.mkdirSync(dirname(path), { recursive: true });
  Deno.writeFileSync(path, typeof content === "string" ? new TextEncoder().encode(content) : content);
  return path;
}

/** Has `signal` sent to a process group if it is still there when this process ends. Returns the undo. */
export function sweepLater(pid: number, signal: Deno.Signal): () => void {
  const file = writeFile(join(scratchPath(), "pids", String(pid)), signal.replace("SIG", ""));
  return () => Deno.removeSync(file);
}
