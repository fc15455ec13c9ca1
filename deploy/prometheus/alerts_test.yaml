# promtool test rules deploy/prometheus/alerts_test.yaml
# The tests' clock starts at 0, so a timestamp is a number of seconds since their start.
rule_files: [../helm/assay/files/alerts.yaml]
evaluation_interval: 5m

tests:
  - name: a healthy pair of replicas, of which one has never held the lease
    interval: 5m
    input_series:
      - {series: 'up{job="assay", pod="a"}', values: 1x36}
      - {series: 'up{job="assay", pod="b"}', values: 0x36}
      - {series: 'assay_last_success_timestamp_seconds{job="assay", pod="a"}', values: 0+300x36}
      - {series: 'assay_last_success_timestamp_seconds{job="assay", pod="b"}', values: 0x36}
      - {series: 'assay_scan_gaps{job="assay", pod="a"}', values: 0x24 2x9 0x2}
      - {series: 'assay_findings_opened_total{job="assay", pod="a", severity="critical"}', values: 0x36}
      - {series: 'assay_findings_opened_total{job="assay", pod="a", severity="high"}', values: 0+1x36}
      - {series: 'assay_outbox_oldest_age_seconds{job="assay", pod="a"}', values: 20x36}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[3h])', eval_time: 3h, exp_samples: []}

  - name: scans stop, and later the pod goes
    interval: 5m
    input_series:
      - {series: 'up{job="assay"}', values: 1x24 stale}
      - {series: 'assay_last_success_timestamp_seconds{job="assay"}', values: 0 300 600x22 stale}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 70m, exp_samples: []}
      - expr: *firing
        eval_time: 95m
        exp_samples: [{labels: '{alertname="AssayNoRecentScan"}', value: 1}]
      - expr: *firing
        eval_time: 4h
        exp_samples: [{labels: '{alertname="AssayNoRecentScan"}', value: 1}, {labels: '{alertname="AssayDown"}', value: 1}]

  - name: a gap lasts, and a receiver stays down
    interval: 5m
    input_series:
      - {series: 'up{job="assay"}', values: 1x24}
      - {series: 'assay_scan_gaps{job="assay"}', values: 1x24}
      - {series: 'assay_outbox_oldest_age_seconds{job="assay"}', values: 0+300x24}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - expr: *firing
        eval_time: 45m
        exp_samples: [{labels: '{alertname="AssayOutboxStuck"}', value: 1}]
      - expr: *firing
        eval_time: 65m
        exp_samples: [{labels: '{alertname="AssayOutboxStuck"}', value: 1}, {labels: '{alertname="AssayLastingGaps"}', value: 1}]

  - name: a critical finding opens, and later one opens before a new pod's first scrape
    interval: 5m
    input_series:
      - {series: 'up{job="assay"}', values: 1x48}
      - {series: 'assay_findings_opened_total{job="assay", pod="a", severity="critical"}', values: 0x11 1x22 stale}
      - {series: 'assay_findings_opened_total{job="assay", pod="b", severity="critical"}', values: _x36 1x12}
    promql_expr_test:
      - {expr: *firing, eval_time: 55m, exp_samples: []}
      - expr: *firing
        eval_time: 65m
        exp_samples: &critical [{labels: '{alertname="AssayNewCriticalFindings"}', value: 1}]
      - {expr: *firing, eval_time: 2h, exp_samples: []}
      - {expr: *firing, eval_time: 185m, exp_samples: *critical}
      - {expr: *firing, eval_time: 4h, exp_samples: []}
