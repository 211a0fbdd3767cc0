import type { FixedReply } from "../core/outcomes.ts";
import type { SecretReader } from "../core/secret.ts";
import { secretMatcher } from "../core/signature.ts";
import { errorText } from "../core/text.ts";
import { headerProblem, isCredential } from "./headers.ts";
import { attemptReader, hookdeckPrefix, writeAttempt } from "./hookdeck.ts";
import { label, parseChoices } from "./identity.ts";
import type { ReadOptions } from "./options.ts";
import type { Provider, Verifier } from "./provider.ts";
import { createReader } from "./reader.ts";
import { sampleRequest } from "./sample.ts";
import { anyOf, MISMATCH } from "./schemes.ts";
import type { Attempt, Incoming, Refusal, Sender, Signed, View } from "./sender.ts";
import { providerOf, type SourceConfig, usesHookdeck } from "./source.ts";

const NO_ATTEMPT: Attempt = Object.freeze({ manual: false });
const NO_SECRET: Refusal<"no_secret"> = {
  outcome: "no_secret",
  message: "This flow's secret is not available, so nothing can be verified. The server's log says why.",
};
const NO_TOKEN: Refusal<"no_secret"> = {
  outcome: "no_secret",
  message: "This flow's source.verify_token is not available, so the handshake cannot be checked.",
};
const WRONG_TOKEN: Refusal<"bad_signature"> = {
  outcome: "bad_signature",
  message: "The handshake's token does not match the flow's source.verify_token.",
};

/** Binds a provider's rules to one flow. A secret that is missing or unusable is reported, not thrown. */
export function createSender(
  source: SourceConfig,
  options: ReadOptions & { readSecrets: SecretReader },
): Sender {
  const provider = providerOf(source);
  const hookdeck = usesHookdeck(source);
  const secrets = options.readSecrets(source.secret ?? []);
  const tokens = options.readSecrets(source.verify_token ?? []);
  const { verifiers, problems } = bindSecrets(provider, source, secrets.values);
  const secretProblems = [...secrets.problems, ...problems, ...tokens.problems];
  const verifier = verifiers.size > 0 ? anyOf([...verifiers.values()]) : undefined;
  const lacksSecret = provider.scheme !== undefined && !verifier;
  const tokenMatchers = tokens.values.map(secretMatcher);

  const idHeaders = [
    ...[...parseChoices(provider.key), options.key ?? []].flatMap((key) => key.at(-1)?.header ?? []),
    ...hookdeck ? [`${hookdeckPrefix(source)}eventid`] : [],
  ];
  const forwarded = new Set(["content-type", ...provider.forward ?? [], ...options.forwardHeaders ?? []]);

  function handshake(view: View, request: Incoming): FixedReply | undefined {
    return provider.handshake?.(view, () => {
      const signer = [...verifiers].find(([, one]) => one.verify(request, Date.now()) !== MISMATCH);
      return signer?.[0] ?? "";
    });
  }

  return {
    ...createReader(provider, source, options, handshake),
    provider: source.provider,
    hookdeck,
    retries: provider.retries ?? true,
    timeoutMs: provider.timeoutMs,
    successStatus: provider.successStatus,
    methods: ["POST"],
    forwardedHeaders: [...forwarded].filter((name) => !headerProblem(name, source.header)),
    secretProblems,
    lacksSecret,
    isCredential: (name: string): boolean => isCredential(name, source.header),
    attempt: hookdeck ? attemptReader(source) : (): Attempt => NO_ATTEMPT,

    greet({ method, url }: Omit<Incoming, "body">): ReturnType<Sender["greet"]> {
      const greeting = method === "GET" && provider.greeting?.(new URL(url).searchParams);
      if (!greeting) return undefined;
      if (tokenMatchers.length === 0) return NO_TOKEN;
      return tokenMatchers.some((matches) => matches(greeting.token)) ? greeting.reply : WRONG_TOKEN;
    },
    verify(request: Incoming, nowMs: number): ReturnType<Sender["verify"]> {
      return lacksSecret ? NO_SECRET : verifier?.verify(request, nowMs);
    },
    deliveryId(headers: Incoming["headers"]): string | undefined {
      const id = idHeaders.map((name) => headers.get(name)).find(Boolean);
      return id ? label(id) : undefined;
    },
    sign(event: Parameters<Sender["sign"]>[0]): Signed {
      if (lacksSecret) {
        throw new Error(`cannot sign: ${secretProblems.join("; ") || "the flow names no secret"}`);
      }
      const request = sampleRequest(provider, source, options, event);
      if (hookdeck) writeAttempt(request, source, event.attempt);
      verifier?.sign(request, Date.now());
      return request;
    },
  };
}

function bindSecrets(
  { scheme }: Provider,
  source: SourceConfig,
  secrets: readonly string[],
): { verifiers: Map<string, Verifier>; problems: string[] } {
  const verifiers = new Map<string, Verifier>();
  const problems: string[] = [];
  for (const secret of secrets) {
    try {
      if (scheme) verifiers.set(secret, scheme(secret, source));
    } catch (error) {
      problems.push(`a secret is unusable: ${errorText(error)}`);
    }
  }
  return { verifiers, problems };
}
