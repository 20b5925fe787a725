# Example alert rules for sweeper's textfile. docs/monitoring.md explains them.
groups:
  - name: sweeper
    rules:
      - alert: SweeperStopped
        # Two hourly sweeps and some slack. Under `sweeper watch`, 1800 is enough.
        expr: time() - sweeper_last_sweep_timestamp_seconds > 7800
        labels: {severity: critical}
        annotations:
          summary: "sweeper has stopped on {{ $labels.host }}; run sweeper doctor there"

      - alert: SweeperAbsent
        expr: absent(sweeper_last_sweep_timestamp_seconds)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "No host reports sweeper's metrics; check node_exporter and its textfile folder"

      - alert: SweeperIncomplete
        expr: sweeper_last_sweep_complete == 0
        for: 90m
        labels: {severity: warning}
        annotations:
          summary: "Sweeps on {{ $labels.host }} are incomplete; run sweeper doctor there"

      - alert: SweeperAlertsStuck
        expr: sweeper_outbox_oldest_age_seconds > 900
        labels: {severity: critical}
        annotations:
          summary: "Alerts from {{ $labels.host }} are not reaching {{ $labels.channel }}; run sweeper alert status there"
