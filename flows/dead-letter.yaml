# yaml-language-server: $schema=./flow.schema.json
# The sender gets 202 once the event is in Postgres. hookjet then calls the webhook, retries it for an
# hour, and after that publishes the event to the stream DEAD, with the reason in its headers.
source:
  provider: hookdeck
  secret: { env: HOOKDECK_SIGNING_SECRET }
deliver:
  - name: crm
    webhook:
      url: https://crm.invalid/webhooks # a name that never resolves; put yours here
      secret: { env: CRM_WEBHOOK_SECRET } # whsec_, then the key in base64
    delivery_mode: async
    retry: { for: 1h }
    dead_letter:
      jetstream: { stream: DEAD, subject: dead.crm, create: true }
accept_warnings: [async_delivery]
