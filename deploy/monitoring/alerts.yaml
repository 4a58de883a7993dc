# Prometheus rules for one installation. Every replica of the clock reports the same gauges, hence `max`.
groups:
  - name: hairspring
    rules:
      - alert: HairspringServiceDown
        expr: >-
          absent(hairspring_info{component="gateway"})
          or absent(hairspring_info{component="trigger-evaluator"})
          or absent(hairspring_info{component="workflow-runner"})
          or absent(hairspring_info{component="clock"})
          or absent(hairspring_info{component="constraint-listener"})
          or absent(hairspring_info{component="alert"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No replica of {{ $labels.component }} answers."}
      - alert: HairspringNoActiveEvaluator
        expr: max(hairspring_evaluator_active) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No evaluator holds the lease, so no run is being created."}
      - alert: HairspringServerUnreachable
        expr: max by (source) (hairspring_source_readable) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No clock can read from {{ $labels.source }}."}
      - alert: HairspringEventsLost
        expr: sum(increase(hairspring_incidents_total{kind="events_lost"}[15m])) > 0
        labels: {severity: critical}
        annotations: {summary: "A stream lost events. `hairspring incidents` says which."}
      - alert: HairspringFallingBehind
        expr: max by (of) (hairspring_lag_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The lag of {{ $labels.of }} is {{ $value | humanizeDuration }}."}
      - alert: HairspringStoreFilling
        # The clock trims the stream at 80%, so more than that means that it cannot.
        expr: max by (store) (hairspring_store_used_bytes / hairspring_store_capacity_bytes) > 0.9
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The {{ $labels.store }} is {{ $value | humanizePercentage }} full, and will soon refuse events."}
      - alert: HairspringStreamReplicaBehind
        expr: max(hairspring_stream_replicas_behind) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "A copy of the stream is offline or behind."}
      - alert: HairspringNatsDisconnected
        expr: hairspring_nats_connected == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has no connection to NATS."}
      - alert: HairspringLoopFailing
        expr: sum by (loop) (rate(hairspring_loop_failures_total[2m])) > 0.02
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The duty {{ $labels.loop }} keeps failing. Its service's log has the cause."}
      - alert: HairspringRunsFailing
        expr: >-
          sum(rate(hairspring_runs_finished_total{state="failed"}[10m]))
          / sum(rate(hairspring_runs_finished_total[10m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of runs are failing."}
      - alert: HairspringRunsNotStarting
        expr: max(hairspring_runs_live{stage="ready"}) > 0 and sum(rate(hairspring_runs_claimed_total[5m])) == 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Runs are waiting and none is starting. A run's `reason` says what holds it."}
      - alert: HairspringTasksUnclaimed
        expr: max(hairspring_tasks_waiting) > 0 and sum(rate(hairspring_tasks_claimed_total[5m])) == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Tasks are waiting and no worker is taking any."}
      - alert: HairspringAlertsUndelivered
        expr: sum(increase(hairspring_alert_attempts_total{outcome="failed"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Hairspring could not deliver one of its own alerts."}
      - alert: HairspringApiErrors
        expr: >-
          sum(rate(hairspring_http_replies_total{status=~"5.."}[5m]))
          / sum(rate(hairspring_http_replies_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of the API's replies are server errors."}
