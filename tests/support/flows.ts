/** A Hookdeck flow with the harness's secret. `destinations` is each one's YAML by name; `rest` is added on. */
export function hookdeckFlow(destinations: Record<string, string>, rest = ""): string {
  return [
    "source: { provider: hookdeck, secret: { env: HOOKDECK_SIGNING_SECRET } }",
    "deliver:",
    ...Object.entries(destinations).map(([name, yaml]) => `  - { name: ${name}, ${yaml} }`),
    rest,
  ].join("\n");
}

/** A destination for `hookdeckFlow`. */
export function jetstream(
  { stream = "WEBHOOKS", subject = "webhooks.orders", create = "true" } = {},
): string {
  return `jetstream: { stream: ${stream}, subject: "${subject}", create: ${create} }`;
}
