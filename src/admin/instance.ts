import type { Settings } from "../config/settings.ts";
import type { Slots } from "../core/slots.ts";
import type { Engine } from "../dispatch/engine.ts";

/** `leaving`: told to stop, and still serving while a load balancer moves away. */
export type Phase = "starting" | "serving" | "leaving" | "draining";

/** A running `serve`, as its two listeners see it. */
export interface Instance {
  readonly engine: Engine;
  readonly settings: Settings;
  /** The verified requests that are being handled, up to HOOKJET_MAX_CONCURRENT. */
  readonly requests: Slots;
  phase: Phase;
}
