# Prometheus alert rules for hookjet. They expect a scrape job named hookjet. docs/monitoring.md explains each.
# Every instance reports the whole ledger's backlog, so those rules take the maximum and not the sum.
groups:
  - name: hookjet
    rules:
      - alert: HookjetDown
        expr: up{job="hookjet"} == 0 or absent(up{job="hookjet"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "hookjet {{ $labels.instance }} does not answer scrapes"
          description: Senders that do not retry lose events while no instance serves.

      - alert: HookjetLedgerDown
        expr: hookjet_ledger_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "hookjet {{ $labels.instance }} cannot use Postgres"
          description: Requests get 503 and nothing is kept. Run `hookjet doctor`.

      - alert: HookjetNatsDown
        expr: hookjet_nats_connected == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "hookjet {{ $labels.instance }} cannot reach NATS"
          description: Events are kept in the ledger, and are delivered when NATS returns.

      - alert: HookjetSecretMissing
        expr: hookjet_secret_problems > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "A secret of flow {{ $labels.flow }} is missing or unusable"
          description: "`hookjet doctor` names it. Provide it, then reload or restart."

      - alert: HookjetSignaturesFailing
        expr: |
          sum by (flow) (increase(hookjet_requests_total{outcome="bad_signature"}[10m]))
            / sum by (flow) (increase(hookjet_requests_total[10m])) > 0.5
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "Most requests to flow {{ $labels.flow }} have a bad signature"
          description: Nothing is kept of them. Check whether the sender's secret was rotated.

      - alert: HookjetDestinationFailing
        expr: |
          sum by (flow, destination) (rate(hookjet_tries_total{result!="confirmed"}[10m]))
            / sum by (flow, destination) (rate(hookjet_tries_total[10m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Most tries at {{ $labels.flow }}/{{ $labels.destination }} fail"
          description: "`hookjet events --state retrying` finds the events, and `hookjet show` gives the error."

      - alert: HookjetBacklogOld
        expr: max by (flow, destination) (hookjet_backlog_oldest_age_seconds{configured="true"}) > 900
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "An event has waited {{ $value | humanizeDuration }} for {{ $labels.flow }}/{{ $labels.destination }}"
          description: The destination is down, or takes events more slowly than they arrive.

      - alert: HookjetBacklogStranded
        expr: max by (flow, destination) (hookjet_backlog_deliveries{configured="false"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Deliveries wait for {{ $labels.flow }}/{{ $labels.destination }}, which is in no flow"
          description: Nothing retries them. Put the destination back, or dismiss the events.

      - alert: HookjetEventsWaiting
        expr: max by (flow, state) (hookjet_events_waiting) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} events of flow {{ $labels.flow }} are {{ $labels.state }}"
          description: They wait for a person to replay, resolve or dismiss them.

      - alert: HookjetDeadLetters
        expr: sum by (flow, destination) (increase(hookjet_dead_letters_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Events for {{ $labels.flow }}/{{ $labels.destination }} went to its dead letter"
          description: Mend the destination, then replay them.

      - alert: HookjetRetriesCancelled
        expr: sum by (flow, outcome) (increase(hookjet_retry_cancellations_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Flow {{ $labels.flow }} cancelled Hookdeck's retries for {{ $labels.outcome }}"
          description: Those requests do not come again by themselves. The log names them.

      - alert: HookjetBusy
        expr: sum by (instance) (rate(hookjet_requests_total{outcome="busy"}[2m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "hookjet {{ $labels.instance }} turns requests away"
          description: Look for a slow destination, then raise HOOKJET_MAX_CONCURRENT or add an instance.

      - alert: HookjetSlow
        expr: histogram_quantile(0.99, sum by (flow, le) (rate(hookjet_request_duration_seconds_bucket[5m]))) > 2.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Flow {{ $labels.flow }} takes {{ $value | humanizeDuration }} to answer one request in 100"
          description: Some senders give up after 3 s. A slow destination can be made async.

      - alert: HookjetInternalErrors
        expr: sum by (flow) (increase(hookjet_requests_total{outcome="internal_error"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "A request to flow {{ $labels.flow }} met a bug"
          description: The log has the stack trace.

      - alert: HookjetReloadFailed
        expr: hookjet_reload_succeeded == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "hookjet {{ $labels.instance }} kept its old flows after a failed reload"
          description: It would not start with the files as they are. Run `hookjet validate`.

      - alert: HookjetRetryLoopOff
        expr: max(hookjet_retry_loop_enabled) == 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: No instance runs the retry loop
          description: Failed deliveries stay in the backlog until HOOKJET_RETRY_LOOP is true again.
