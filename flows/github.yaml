# GitHub's events, at /hooks/github. The type is the event and its action: webhooks.github.issues.opened.
# GitHub never retries, but what hookjet has stored is delivered once the broker is back.
source:
  provider: github
  secret: { env: GITHUB_WEBHOOK_SECRET }
deliver:
  - name: bus
    jetstream: { stream: WEBHOOKS, subject: "webhooks.github.{type}", create: true }
