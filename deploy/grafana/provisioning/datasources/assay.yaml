# Copy this to /etc/grafana/provisioning/datasources. Grafana fills the variables in from its environment.
apiVersion: 1
datasources:
  - name: assay
    uid: assay
    type: grafana-postgresql-datasource
    url: $ASSAY_GRAFANA_ADDRESS # host:port
    user: grafana # made by: assay login reader grafana
    secureJsonData:
      password: $ASSAY_GRAFANA_PASSWORD
    jsonData:
      database: assay
      sslmode: verify-full # disable for the chart's own Postgres, which has no TLS
      postgresVersion: 1400
      maxOpenConns: 6
