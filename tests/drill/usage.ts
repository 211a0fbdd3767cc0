// What a process uses, as Linux's /proc tells it.
import { readdirSync, readFileSync } from "node:fs";

/** `VmRSS` is the resident size now, and `VmHWM` the highest that it has been. */
export function memoryMiB(pid: number, field: "VmRSS" | "VmHWM"): number {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  return Math.round(Number(new RegExp(`${field}:\\s*(\\d+) kB`).exec(status)![1]) / 1024);
}

export function openDescriptors(pid: number): number {
  return readdirSync(`/proc/${pid}/fd`).length;
}
