# Shopify's events, at /hooks/shopify. The topic orders/create is published as webhooks.shopify.orders_create.
source:
  provider: shopify
  secret: { env: SHOPIFY_CLIENT_SECRET }
deliver:
  - name: bus
    jetstream: { stream: WEBHOOKS, subject: "webhooks.shopify.{type}", create: true }
    # Shopify removes a subscription that keeps failing. This answers 202 as soon as the event is in
    # Postgres, so that Shopify never sees a broker outage.
    delivery_mode: async
accept_warnings: [async_delivery]
