# Prometheus alerting rules. They expect the scrape job to be named assay; the chart fills in its own.
groups:
  - name: assay-scans
    rules:
      - alert: AssayNoRecentScan
        # The range remembers a scanner that has gone, and max picks the replica that holds the lease.
        expr: time() - max by (cluster, namespace, job) (max_over_time(assay_last_success_timestamp_seconds{job="assay"}[1d])) > 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: assay has not recorded a scan recently, so its findings are out of date.
          description: Read assay's log for the cause of the failed scans. Check that it reaches the API server and the database, and that its pod is not being killed for lack of memory.
      - alert: AssayLastingGaps
        expr: max by (cluster, namespace, job) (assay_scan_gaps{job="assay"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: For an hour, assay has been unable to check a part of the cluster.
          description: Open the Scans page, where each gap gives its remedy. A forbidden custom resource belongs in the chart's rbac.extraResources. Findings behind a gap neither open nor close.
      - alert: AssayNewCriticalFindings
        # The second half counts what a new pod opened before Prometheus first scraped it.
        expr: |
          sum by (cluster, namespace, job) (
            increase(assay_findings_opened_total{job="assay", severity="critical"}[30m]) > 0
            or (assay_findings_opened_total{job="assay", severity="critical"} > 0
              unless last_over_time(assay_findings_opened_total{job="assay", severity="critical"}[1d] offset 30m))
          )
        labels: {severity: critical}
        annotations:
          summary: Critical findings opened in the last 30 minutes.
          description: Run "assay diff --since 1h --severity critical", or open the Findings page. Have each fixed, or accept it with an AuditException.
  - name: assay-service
    rules:
      - alert: AssayDown
        expr: absent(up{job="assay"} == 1)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Prometheus reaches no assay pod, so assay's other alerts cannot be trusted.
          description: Check that the pods run, and that the NetworkPolicy admits Prometheus to port 8080.
      - alert: AssayOutboxStuck
        expr: max by (cluster, namespace, job) (assay_outbox_oldest_age_seconds{job="assay"}) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A notification has waited for more than 30 minutes.
          description: assay's log names the receiver and its answer. Check that the webhook still exists and that assay's egress reaches it. Waiting notifications are retried.
