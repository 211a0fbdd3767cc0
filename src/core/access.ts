/** `read`: everything but bodies. `payload`: bodies, and searching them. `replay`: every action on an event. */
export const SCOPES = ["read", "payload", "replay"] as const;
export type Scope = typeof SCOPES[number];

/** What a token lets its holder do. */
export interface Access {
  name: string;
  scopes: Scope[];
  /** Null for every flow, also those added later. */
  flows: string[] | null;
}

export function mayUseFlow({ flows }: Access, flow: string | undefined): boolean {
  return flows === null || (flow !== undefined && flows.includes(flow));
}
