source:
  provider: hookdeck
  secret: { env: HOOKDECK_SIGNING_SECRET } # or { file: … }, or a list of them during a rotation
deliver:
  - name: bus
    jetstream: { stream: WEBHOOKS, subject: webhooks.orders, create: true }
