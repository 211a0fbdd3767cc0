// The rules of admission for one event, written from the documentation and sharing nothing with src/.

/** In the flow's order. The last one has `on_unknown: hold`. */
export const DESTINATIONS = ["bus", "crm", "bank"] as const;
export type Name = typeof DESTINATIONS[number];

/** How a try ends. `unanswered` may have arrived; `crash` ends the process in the middle of it. */
export type Ending = "confirmed" | "refused" | "unanswered" | "crash";
export type Endings = Record<Name, Ending>;

export interface Request {
  attempt: number | undefined;
  manual: boolean;
}

export interface Expected {
  /** Undefined if the process died before it could answer. */
  outcome?: string;
  /** Each as `destination:round`. */
  tries: string[];
}

/** `interrupted` is `held` before anyone has noticed. */
type Standing = "waiting" | "failed" | "interrupted" | "held" | "confirmed";

export class Model {
  #known = false;
  #highest = -1;
  #round = 1;
  #acknowledged = false;
  #standings: Record<Name, Standing> = { bus: "waiting", crm: "waiting", bank: "waiting" };

  request({ attempt, manual }: Request, endings: Endings): Expected {
    const failed = this.#any("failed", "interrupted");
    const admitted = !this.#known || (attempt === undefined ? failed : attempt > this.#highest);
    if (!admitted) return this.#answer(this.#any("held") ? "publish_error" : "duplicate", []);

    this.#known = true;
    this.#highest = Math.max(this.#highest, attempt ?? -1);
    if (manual && this.#acknowledged && this.#isDelivered()) {
      this.#round++;
      this.#acknowledged = false;
      for (const name of DESTINATIONS) this.#standings[name] = "waiting";
    }
    const { tries, crashed } = this.#run(DESTINATIONS, endings);
    return crashed ? { tries } : this.#answer(this.#isDelivered() ? "dispatched" : "publish_error", tries);
  }

  /** The retry loop gives one destination its turn. */
  retry(name: Name, endings: Endings): Expected {
    return { tries: this.#known ? this.#run([name], endings).tries : [] };
  }

  #run(names: readonly Name[], endings: Endings): { tries: string[]; crashed: boolean } {
    const standings = this.#standings;
    for (const name of names) if (standings[name] === "interrupted") standings[name] = "held";
    const open = names.filter((name) => standings[name] === "waiting" || standings[name] === "failed");
    const tries: string[] = [];
    for (const [index, name] of open.entries()) {
      const ending = endings[name];
      tries.push(`${name}:${this.#round}`);
      if (ending === "crash") {
        for (const unfinished of open.slice(index)) standings[unfinished] = "failed";
        if (name === "bank") standings[name] = "interrupted";
        return { tries, crashed: true };
      }
      standings[name] = ending === "confirmed"
        ? ending
        : ending === "unanswered" && name === "bank"
        ? "held"
        : "failed";
      if (ending !== "confirmed") break;
    }
    return { tries, crashed: false };
  }

  #answer(outcome: string, tries: string[]): Expected {
    this.#acknowledged ||= outcome !== "publish_error";
    return { outcome, tries };
  }

  #any(...standings: Standing[]): boolean {
    return DESTINATIONS.some((name) => standings.includes(this.#standings[name]));
  }

  #isDelivered(): boolean {
    return DESTINATIONS.every((name) => this.#standings[name] === "confirmed");
  }
}
