# yaml-language-server: $schema=./flow.schema.json
# Every event goes to the archive, and refunds to a stream of their own as well.
# Each destination has its own receipt, so a retry reaches only the one that was missed.
source:
  provider: hookdeck
  secret: { env: HOOKDECK_SIGNING_SECRET }
  type: body.type
deliver:
  - name: archive
    jetstream: { stream: ARCHIVE, subject: "archive.{type}", create: true }
  - name: refunds
    when: { type: "refund.*" }
    jetstream: { stream: REFUNDS, subject: refunds, create: true }
