// What a flow may not combine, and what it should know it has chosen.
import { isSuccess, type Outcome, OUTCOMES } from "../core/outcomes.ts";
import { type DestinationConfig, KIND_NAMES, kindsIn } from "../destinations/mod.ts";
import { sourceProblems } from "../senders/mod.ts";
import type { Selector } from "../senders/selector.ts";
import { type Flow, senderOptions, UPSTREAM } from "./flow.ts";
import type { FlowConfig, WarningName } from "./flow_schema.ts";
import type { Finding, KeyPath } from "./problems.ts";

/** The errors that must be mended before the flow can be built. */
export function flowErrors(config: FlowConfig): Finding[] {
  const { deliver, http_request, respond, on_error, batch } = config;
  const errors: Finding[] = [...sourceProblems(config.source, senderOptions(config))];
  const refuse = (path: KeyPath, message: string): void => void errors.push({ path, message });
  const checkKind = (path: KeyPath, destination: DestinationConfig | undefined): void => {
    if (!destination || kindsIn(destination).length === 1) return;
    refuse(path, `a destination needs exactly one of: ${KIND_NAMES.join(", ")}`);
  };

  if (["/healthz", "/readyz"].includes(config.path?.replace(/\/$/, "") ?? "")) {
    refuse(["path"], `${config.path} is hookjet's own. Choose another path`);
  }
  if (deliver.length === 0 && !http_request) {
    refuse([], "the flow delivers nowhere. Add `deliver` or `http_request`");
  }
  deliver.forEach((target, index) => {
    checkKind(["deliver", index], target);
    checkKind(["deliver", index, "dead_letter"], target.dead_letter);
    if (target.name === UPSTREAM || deliver.findIndex(({ name }) => name === target.name) < index) {
      refuse(
        ["deliver", index, "name"],
        `the name "${target.name}" is taken. Receipts are kept by name, so choose another`,
      );
    }
  });
  checkKind(["on_error", "fallback"], on_error?.fallback);
  if (on_error && !on_error.fallback && !on_error.respond) {
    refuse(["on_error"], "on_error needs `fallback`, `respond` or both");
  }
  if (respond && !http_request) {
    refuse(["respond"], "`respond` answers for an `http_request`. For other flows, use `responses`");
  }
  if (batch && http_request) {
    refuse(["batch"], "a batch has no one reply from an upstream. Use a `webhook` destination");
  }

  for (const outcome of failuresAnswered2xx(config)) {
    if (OUTCOMES[outcome].kind !== "deferred") continue;
    refuse(
      ["responses", outcome],
      `${outcome} stores nothing, so a 2xx would lose the event. Give it a 4xx or 5xx status`,
    );
  }
  if (!config.capture_failures) {
    for (const { path, what } of earlyAcknowledgements(config)) {
      refuse(
        path,
        `${what} answers 2xx before delivery, and with \`capture_failures: false\` there is no body to deliver later. Remove one of the two`,
      );
    }
  }
  return errors;
}

function failuresAnswered2xx({ responses }: FlowConfig): Outcome[] {
  return Object.entries(responses).filter(([, reply]) => isSuccess(reply?.status ?? 0))
    .map(([outcome]) => outcome as Outcome).filter((outcome) => OUTCOMES[outcome].kind !== "accepted");
}

interface EarlyAcknowledgement {
  path: KeyPath;
  what: string;
  warning?: WarningName;
  /** What is true of hookjet in that case. */
  consequence?: string;
}

/** Each choice by which the sender can get a 2xx while a destination has not confirmed. */
function earlyAcknowledgements(config: FlowConfig): EarlyAcknowledgement[] {
  const { deliver, on_error, responses, batch } = config;
  const unseen =
    "The event is kept in Postgres, but the sender will not see a failure or retry it, so alert on the backlog";
  const found: EarlyAcknowledgement[] = [];
  deliver.forEach(({ delivery_mode, name }, index) => {
    if (delivery_mode !== "async") return;
    const path = ["deliver", index, "delivery_mode"];
    found.push({
      path,
      what: `the async destination "${name}"`,
      warning: "async_delivery",
      consequence: unseen,
    });
  });
  const waited = deliver.filter(({ delivery_mode }) => delivery_mode === "sync").length;
  if (
    config.delivery_failure_policy === "skip_failed" && waited > 1 &&
    isSuccess(responses.partial_failure?.status ?? 202)
  ) {
    found.push({
      path: ["delivery_failure_policy"],
      what: "skip_failed",
      warning: "partial_success",
      consequence: unseen,
    });
  }
  for (const outcome of failuresAnswered2xx(config).filter((outcome) => OUTCOMES[outcome].kind === "kept")) {
    found.push({
      path: ["responses", outcome],
      what: `responses.${outcome}`,
      warning: "success_on_failure",
      consequence: unseen,
    });
  }
  if (!on_error?.fallback && isSuccess(on_error?.respond?.status ?? 0)) {
    const what = "on_error, with no fallback,";
    found.push({ path: ["on_error"], what, warning: "on_error_without_fallback", consequence: unseen });
  }
  if (batch && batch.mode === "shared") found.push({ path: ["batch"], what: "a shared batch" });
  return found;
}

/** What there is to say about a flow once it is built. */
export function flowFindings({ config, sender, targets, fallback }: Flow): Finding[] {
  const findings: Finding[] = [];
  const warn = (path: KeyPath, warning: WarningName, message: string): void => {
    if (config.accept_warnings.includes(warning)) return;
    findings.push({
      path,
      severity: "warning",
      warning,
      message: `${message}. To accept this, list ${warning} in accept_warnings`,
    });
  };
  const checkSelector = (path: KeyPath, selector: Selector): void => {
    if (selector.header && sender.isCredential(selector.header)) {
      findings.push({
        path,
        message: `${selector.text} is a credential, which is never stored. Use another header`,
      });
    } else if (selector.path && config.source.body === "raw") {
      findings.push({
        path,
        message: `${selector.text} cannot be read, since \`body: raw\` is not parsed. Use a header`,
      });
    }
  };
  const noteSecrets = (path: KeyPath, problems: readonly string[] = []): void => {
    for (const message of problems) {
      findings.push({ path, severity: "note", message: `a secret is not usable here: ${message}` });
    }
  };

  for (const { path, what, warning, consequence } of earlyAcknowledgements(config)) {
    if (warning) warn(path, warning, `${what} can answer 2xx before delivery. ${consequence}`);
  }
  for (
    const outcome of failuresAnswered2xx(config).filter((outcome) => OUTCOMES[outcome].kind === "refused")
  ) {
    warn(
      ["responses", outcome],
      "success_on_failure",
      `a request refused as ${outcome} gets a 2xx, so the sender will not retry it. It is kept, as rejected, only if it was verified`,
    );
  }
  if (!config.capture_failures) {
    warn(
      ["capture_failures"],
      "capture_off",
      "no bodies are stored, so nothing can be retried or replayed: a failed event arrives only if its sender tries again",
    );
  }
  if (sender.provider === "none" && !sender.hookdeck) {
    warn(
      ["source"],
      "unverified",
      "requests are not verified, so anyone who can reach this path can publish events",
    );
  }

  noteSecrets(["source", "secret"], sender.secretProblems);
  noteSecrets(["on_error", "fallback"], fallback?.secretProblems);
  [...targets.values()].forEach(({ name, destination, deadLetter, when }, index) => {
    const path = name === UPSTREAM ? [UPSTREAM] : ["deliver", index];
    noteSecrets(path, destination.secretProblems);
    noteSecrets([...path, "dead_letter"], deadLetter?.secretProblems);
    for (const { selector } of when) if (selector) checkSelector([...path, "when"], selector);
  });
  config.quota?.key?.forEach((selector, index) => checkSelector(["quota", "key", index], selector));
  if (config.schema && config.source.body === "raw") {
    findings.push({
      path: ["schema"],
      message: "a schema cannot check `body: raw`, which is not parsed. Remove one of the two",
    });
  }
  if (sender.splits && !config.batch && config.http_request) {
    findings.push({
      path: [UPSTREAM],
      message: `${sender.provider} sends batches, which have no one reply. Add \`batch: false\``,
    });
  }
  return findings;
}
