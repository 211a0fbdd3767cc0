import * as v from "valibot";
import { errorText } from "../../core/text.ts";
import { type Check, failure, ok, warning } from "./check.ts";
import { isRetried, statusEntries } from "./retry_rule.ts";

export const HOOKDECK_API = "https://api.hookdeck.com/2025-07-01";
const TIMEOUT_MS = 10_000;

const connectionSchema = v.object({
  rules: v.nullish(
    v.array(v.object({
      type: v.string(),
      count: v.nullish(v.number()),
      response_status_codes: v.nullish(v.array(v.string())),
    })),
    [],
  ),
  paused_at: v.nullish(v.string()),
  disabled_at: v.nullish(v.string()),
});

export interface HookdeckAccess {
  baseUrl: string;
  apiKey: string | undefined;
}

const FIXES: Record<number, string> = {
  401: "Check HOOKDECK_API_KEY. It is the project's API key, not its signing secret.",
  404: "Check the connection's id, which starts with web_, and that the key is of its project.",
  429: "Hookdeck's API is rate-limited. Try again in a minute.",
};

/** Reads one connection, and compares its retry rule with the statuses that hookjet expects a retry after. */
export async function checkConnection(
  { baseUrl, apiKey }: HookdeckAccess,
  id: string,
  statuses: readonly number[],
): Promise<Check[]> {
  const name = `hookdeck ${id}`;
  if (!apiKey) return [failure(name, "HOOKDECK_API_KEY is not set", "Set it to the project's API key.")];
  try {
    const response = await fetch(`${baseUrl.replace(/\/$/, "")}/connections/${encodeURIComponent(id)}`, {
      headers: { authorization: `Bearer ${apiKey}` },
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (!response.ok) {
      await response.body?.cancel();
      const fix = FIXES[response.status] ?? "Check --hookdeck-url, or try again later.";
      return [failure(name, `Hookdeck answered ${response.status}`, fix)];
    }
    return judge(name, v.parse(connectionSchema, await response.json()), statuses);
  } catch (error) {
    const reason = errorText((error as Error).cause ?? error).replaceAll(apiKey, "[redacted]");
    return [failure(name, `cannot read the connection: ${reason}`, "Check the network, and --hookdeck-url.")];
  }
}

function judge(
  name: string,
  connection: v.InferOutput<typeof connectionSchema>,
  statuses: readonly number[],
): Check[] {
  const fix =
    "Give the connection the retry rule that doctor prints. Keep its other rules: an update replaces them all.";
  const rule = connection.rules.find(({ type }) => type === "retry");
  const missed = statusEntries(statuses.filter((status) => !isRetried(rule?.response_status_codes, status)));
  return [
    !rule || rule.count === 0
      ? failure(name, "it has no retry rule in effect, so Hookdeck retries nothing", fix)
      : missed.length > 0
      ? failure(name, `its retry rule does not cover ${missed.join(", ")}`, fix)
      : ok(name, "its retry rule covers every status that needs a retry"),
    Boolean(connection.disabled_at) && failure(name, "it is disabled", "Enable it in Hookdeck."),
    Boolean(connection.paused_at) &&
    warning(name, "it is paused, so Hookdeck holds its events", "Unpause it in Hookdeck."),
  ].filter((check) => check !== false);
}
