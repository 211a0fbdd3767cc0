/** What one check found. `warning`: hookjet works, at a risk. `failure`: events are refused or stuck. */
export type Check =
  | { status: "ok"; name: string; message: string; fix?: undefined }
  | { status: "warning" | "failure"; name: string; message: string; fix: string };

export function ok(name: string, message: string): Check {
  return { status: "ok", name, message };
}

export function warning(name: string, message: string, fix: string): Check {
  return { status: "warning", name, message, fix };
}

export function failure(name: string, message: string, fix: string): Check {
  return { status: "failure", name, message, fix };
}

/** Splits one of hookjet's own error messages, whose first sentence is the cause and whose rest is the fix. */
export function failureFrom(name: string, text: string, otherFix: string): Check {
  const [, message = text, fix = otherFix] = /^(.+?)\. ([A-Z`].+)$/s.exec(text) ?? [];
  return failure(name, message, fix);
}
