rule_files: [../../docs/prometheus-rules.yml]
evaluation_interval: 5m
tests:
  - name: one host stops, and its channel is stuck; the other is well
    interval: 5m
    input_series:
      - {series: 'sweeper_last_sweep_timestamp_seconds{host="a"}', values: 0+0x40}
      - {series: 'sweeper_last_sweep_timestamp_seconds{host="b"}', values: 0+300x40}
      - {series: 'sweeper_last_sweep_complete{host="a"}', values: 0+0x40}
      - {series: 'sweeper_last_sweep_complete{host="b"}', values: 0+0x11 1+0x28}
      - {series: 'sweeper_outbox_oldest_age_seconds{host="a",channel="slack"}', values: 3600+0x40}
      - {series: 'sweeper_outbox_oldest_age_seconds{host="b",channel="slack"}', values: 2+0x40}
    alert_rule_test:
      - {eval_time: 2h, alertname: SweeperStopped}
      - {eval_time: 3h, alertname: SweeperAbsent}
      - eval_time: 3h
        alertname: SweeperStopped
        exp_alerts:
          - exp_labels: {host: a, severity: critical}
            exp_annotations: {summary: sweeper has stopped on a; run sweeper doctor there}
      - eval_time: 2h
        alertname: SweeperIncomplete
        exp_alerts:
          - exp_labels: {host: a, severity: warning}
            exp_annotations: {summary: Sweeps on a are incomplete; run sweeper doctor there}
      - eval_time: 1h
        alertname: SweeperAlertsStuck
        exp_alerts:
          - exp_labels: {host: a, channel: slack, severity: critical}
            exp_annotations: {summary: Alerts from a are not reaching slack; run sweeper alert status there}
  - name: no host reports
    alert_rule_test:
      - eval_time: 20m
        alertname: SweeperAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No host reports sweeper's metrics; check node_exporter and its textfile folder"}
