# Copy this to /etc/grafana/provisioning/dashboards, and the files in deploy/helm/assay/dashboards to the path below.
apiVersion: 1
providers:
  - name: assay
    folder: assay
    type: file
    options:
      path: /var/lib/grafana/dashboards/assay
