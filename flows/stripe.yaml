# Stripe's events, at /hooks/stripe. An invoice.paid event is published as webhooks.stripe.invoice.paid.
source:
  provider: stripe
  secret: { env: STRIPE_WEBHOOK_SECRET } # the endpoint's signing secret, whsec_ included
deliver:
  - name: bus
    jetstream: { stream: WEBHOOKS, subject: "webhooks.stripe.{type}", create: true }
