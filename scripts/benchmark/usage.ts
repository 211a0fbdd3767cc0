// What processes have used, from Linux's /proc.
import { readFileSync } from "node:fs";

const TICK_MICROS = 10_000;

function read(pid: number | string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    // A child of Postgres that has just ended is counted with its parent.
    return "";
  }
}

/** CPU time of a process and its children, living or ended. */
export function cpuMicros(pid: number | string): number {
  const ticks = read(pid, "stat").split(") ")[1]?.split(" ").slice(11, 15).map(Number) ?? [];
  const children = read(pid, `task/${pid}/children`).match(/\d+/g) ?? [];
  return [...ticks.map((count) => count * TICK_MICROS), ...children.map(cpuMicros)].reduce(
    (a, b) => a + b,
    0,
  );
}

/** NaN once the process has ended. */
export function peakMegabytes(pid: number): number {
  return Number(/VmHWM:\s+(\d+)/.exec(read(pid, "status"))?.[1]) * 1024 / 1e6;
}
