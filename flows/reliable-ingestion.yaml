# yaml-language-server: $schema=./flow.schema.json
# The safest shape: verify, publish, and answer 200 only once the stream has the event.
# Do slow work in a consumer. If NATS is down, the sender gets 503 and hookjet keeps the event anyway.
source:
  provider: hookdeck
  secret: { env: HOOKDECK_SIGNING_SECRET }
deliver:
  - name: bus
    jetstream:
      stream: INGEST
      subject: ingest.events
      create: { replicas: 1, max_age: 30d } # on a NATS cluster, use 3 replicas
