export type ActionKind =
  | "replay"
  | "replay_again"
  | "resolve"
  | "dismiss"
  | "erase"
  | "repair"
  | "read_payload";

/** Something that a person did, as the action log keeps it. */
export interface Action {
  at: number;
  actor: string;
  kind: ActionKind;
  flow: string;
  /** Missing where there is no event, as for an inspection of a refused request. */
  eventId?: string;
  destinations: string[];
  note?: string;
}
