import { join } from "node:path";
import process from "node:process";
import { eventually } from "./eventually.ts";
import { sweepLater, tempFolder, writeFile } from "./scratch.ts";

/** An undefined value unsets the variable. */
export type Env = Record<string, string | undefined>;

export interface ChildOptions {
  /** Added to the few variables that are inherited, so that a developer's own settings change no test. */
  env?: Env;
  cwd?: string;
  stdin?: string;
  user?: { uid: number; gid: number };
  /** What ends it at once. */
  killSignal?: Deno.Signal;
}

export interface RunOptions extends ChildOptions {
  timeoutMs?: number;
}

export interface Result {
  code: number;
  stdout: string;
  stderr: string;
}

const INHERITED = ["PATH", "HOME", "TMPDIR", "DENO_DIR", "XDG_CACHE_HOME"];

/** A process in a group of its own. It writes to files, so a busy or blocked reader never slows it. */
export class Child implements AsyncDisposable {
  readonly pid: number;
  /** Its exit code, or 128 plus the signal that ended it. */
  readonly exited: Promise<number>;
  isRunning = true;
  readonly #folder: string;
  readonly #killSignal: Deno.Signal;

  constructor(command: readonly string[], options: ChildOptions = {}) {
    const { cwd, user, stdin = "", killSignal = "SIGKILL" } = options;
    const env: Env = {
      ...Object.fromEntries(INHERITED.map((name) => [name, process.env[name]])),
      NO_COLOR: "1",
    };
    this.#folder = tempFolder();
    this.#killSignal = killSignal;
    for (const [name, text] of Object.entries({ stdin, stdout: "", stderr: "" })) {
      const file = writeFile(join(this.#folder, name), text);
      if (user) Deno.chownSync(file, user.uid, user.gid);
    }
    const child = new Deno.Command("/bin/sh", {
      args: ["-c", 'exec "$@" <"$0/stdin" >>"$0/stdout" 2>>"$0/stderr"', this.#folder, ...command],
      cwd: cwd ?? this.#folder,
      clearEnv: true,
      env: Object.fromEntries(
        Object.entries({ ...env, ...options.env }).flatMap(([name, value]) =>
          value === undefined ? [] : [[name, value]]
        ),
      ),
      ...user,
      detached: true,
      stdin: "null",
      stdout: "null",
      stderr: "null",
    }).spawn();
    this.pid = child.pid;
    const forget = sweepLater(child.pid, killSignal);
    this.exited = child.status.then(({ code }) => {
      this.isRunning = false;
      forget();
      return code;
    });
  }

  get stdout(): string {
    return Deno.readTextFileSync(join(this.#folder, "stdout"));
  }

  get stderr(): string {
    return Deno.readTextFileSync(join(this.#folder, "stderr"));
  }

  /** Signals its whole group, as a terminal or systemd would. */
  signal(signal: Deno.Signal): void {
    if (this.isRunning) signalIfThere(-this.pid, signal);
  }

  /** Waits for `condition`. If the process ends first or time runs out, the error holds what it printed. */
  async until(condition: () => unknown, { timeoutMs = 60_000 }: { timeoutMs?: number } = {}): Promise<void> {
    const output = (): string => (this.stdout + this.stderr).slice(-4000);
    await eventually(() => !this.isRunning || condition(), { timeoutMs }).catch(({ cause }) => {
      throw new Error(`Gave up waiting for ${condition}. The process printed:\n${output()}`, { cause });
    });
    if (!this.isRunning) throw new Error(`The process exited with ${await this.exited}:\n${output()}`);
  }

  /** Waits for it to end by itself. */
  async result({ timeoutMs = 120_000 }: { timeoutMs?: number } = {}): Promise<Result> {
    let late = false;
    const timer = setTimeout(() => {
      late = true;
      void this.kill();
    }, timeoutMs);
    const code = await this.exited;
    clearTimeout(timer);
    if (late) throw new Error(`The process still ran after ${timeoutMs} ms:\n${this.stderr.slice(-4000)}`);
    return { code, stdout: this.stdout, stderr: this.stderr };
  }

  async kill(): Promise<void> {
    this.signal(this.#killSignal);
    this.signal("SIGCONT");
    await this.exited;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.kill();
  }
}

export function signalIfThere(pid: number, signal: Deno.Signal): void {
  try {
    Deno.kill(pid, signal);
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}

/** Runs a command to its end, whatever its exit code. */
export function run(command: readonly string[], options: RunOptions = {}): Promise<Result> {
  return new Child(command, options).result(options);
}

/** Runs a command that must succeed, and returns its stdout. */
export async function mustRun(command: readonly string[], options: RunOptions = {}): Promise<string> {
  const { code, stdout, stderr } = await run(command, options);
  if (code !== 0) throw new Error(`${command.join(" ")} exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

/** Who runs the servers that refuse root: nobody under root, else undefined for the present user. */
export const SERVER_USER: ChildOptions["user"] = Deno.uid() === 0 ? { uid: 65534, gid: 65534 } : undefined;

/** Hands a file or folder to SERVER_USER alone, and returns its path. */
export function giveToServer(path: string): string {
  if (SERVER_USER) Deno.chownSync(path, SERVER_USER.uid, SERVER_USER.gid);
  Deno.chmodSync(path, Deno.statSync(path).isDirectory ? 0o700 : 0o600);
  return path;
}
