# server:  scans this cluster on the schedule, and serves the pages.
# scanner: scans into a fleet's database, and serves only health and metrics.
# pages:   serves a fleet's database, and has no access to this cluster.
# cronjob: runs `assay scan` on the schedule, with no daemon.
mode: server

# No image is published. `make image` builds one with this name, for a local cluster.
image:
  repository: localhost/assay
  # The default is the chart's appVersion.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The name that reports show. The default is the start of the kube-system namespace's UID.
clusterName: ""
schedule: "*/15 * * * *"
# A name such as Europe/Berlin. The default is UTC.
timeZone: ""
# How long closed findings and scans are kept.
retention: 400d
objects:
  # Keep the objects that scans read, without credentials, for previews, images and access reviews.
  store: true
  # More resources to read, and to keep whole, such as widgets.example.com. Grant them in rbac.extraResources.
  resources: []
# Replicas share a lease: one scans, and all serve. 0 stops assay, also as a CronJob.
replicas: 1

policies:
  # baseline, restricted or namespace, with an optional :VERSION. Empty turns Pod Security off.
  podSecurity: namespace
  # The API server's PodSecurityConfiguration, as an object.
  podSecurityConfig: {}
  # workloads, rbac, network, paths, upgrade, clusterclass, or all.
  builtin: [all]
  # The release that the upgrade pack checks for, in quotes: "1.36". Empty is the one after the cluster's.
  targetVersion: ""
  # Policies to leave out, by name. Every report says so.
  skip: []
  # Whether to audit against the policies that are installed in the cluster.
  cluster: true
  # Other scanners' results to take in, where the cluster has them.
  reports: [trivy, policy-reports]
  # The lowest severity at which a vulnerability becomes a finding.
  vulnerabilitySeverity: high
  # Policies, bindings and parameters of any supported kind, as whole objects.
  extra: []

# AuditExceptions by name, each with the content of its spec.
exceptions: {}
#  node-agents:
#    policies: [pod-security]
#    match: {includedNamespaces: {values: [monitoring]}}
#    reason: The node agent needs host access.
#    owner: platform
#    expires: "2027-06-30"

# Where Kyverno PolicyExceptions in the cluster count.
exceptionNamespaces: []
# The labels that name a team.
teamLabels: [team]

database:
  # A Secret that holds the URL of an existing database. Setting it turns the bundled Postgres off.
  existingSecret: ""
  key: uri

# The bundled Postgres. Its volume and its Secret outlive an uninstall.
postgres:
  # A Secret of yours with the key "password". Set it for GitOps and `helm template`.
  existingSecret: ""
  # Another major version needs a dump and a restore: see docs/postgres.md.
  image: docker.io/library/postgres:17.11
  storage: 10Gi
  storageClassName: ""
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

web:
  # A Secret of yours with the key "token". Set it for GitOps and `helm template`.
  existingSecret: ""
  # The URL by which browsers reach the pages, with no path. The default is the Ingress's.
  publicURL: ""
  # A kubernetes.io/tls Secret, for the pod itself to serve HTTPS.
  tlsSecret: ""
  oidc:
    # Setting this turns on sign-in through an OpenID Connect provider.
    issuer: ""
    clientID: ""
    # A Secret of yours with the key "client-secret". Leave it empty for a public client.
    existingSecret: ""
    # The teams that each group sees; "*" is everything. Anyone else sees nothing.
    groups: {}
    #  security: ["*"]
    #  checkout-developers: [checkout]
    # The same for verified e-mail addresses, and for every address at a domain.
    emails: {}
    #  lead@example.com: ["*"]
    #  "@checkout.example.com": [checkout]
    groupsClaim: groups
    scopes: []

# Compliance frameworks of your own for the Reports page, each as its file would have it. Quote ids such as "1.10".
frameworks: {}
#  house:
#    title: House rules
#    sections: [{title: Workloads, controls: [{id: W1, title: Pin images, checks: [unpinned-image]}]}]

notifications:
  # A Secret of yours with the webhooks' URLs and signing keys. Each key is a file in /etc/notifications.
  existingSecret: ""
  # The sinks of assay's notifications file.
  sinks: []
  #  - name: security
  #    type: slack
  #    url: {file: /etc/notifications/slack-url}
  #    minSeverity: high
  #  - name: teams
  #    type: slack
  #    teamURLs: {file: /etc/notifications/team-urls.yaml}

rbac:
  create: true
  # Custom resources that your policies read; `assay rbac` lists them. They get get, list and watch.
  extraResources: []
  #  - apiGroups: [cert-manager.io]
  #    resources: [certificates]

serviceAccount:
  annotations: {}

# The limit holds 150,000 pods, and GOMEMLIMIT follows it. docs/performance.md has the sizing.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 3Gi}

# These apply to Postgres too. Where the platform assigns IDs, as OpenShift does, set each to null.
podSecurityContext:
  runAsUser: 999
  runAsGroup: 999
  fsGroup: 999
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

podAnnotations: {}
podLabels: {}
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

service:
  # With NodePort or LoadBalancer, set web.tlsSecret or end TLS at the load balancer: the token crosses that network.
  type: ClusterIP
  port: 8080
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  # The Secret with the host's certificate. The default is RELEASE-tls.
  tlsSecret: ""
  annotations: {}

networkPolicy:
  enabled: true
  # Who may reach assay's port. Empty means anyone; the pages still ask for a credential.
  from: []
  # Who besides assay may reach the bundled Postgres, such as Grafana.
  postgresFrom: []
  # Egress rules for assay. Empty leaves egress open, since the API server's address varies.
  egress: []

# These two need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 60s
  # How Prometheus verifies web.tlsSecret's certificate.
  tlsConfig: {}
  labels: {}
prometheusRule:
  enabled: false
  # Keep this at three times the schedule's interval, or more.
  staleAfterSeconds: 3600
  labels: {}

# A ConfigMap for each Grafana dashboard, for Grafana's sidecar to load.
dashboards:
  enabled: false
  namespace: ""
  labels: {grafana_dashboard: "1"}
  annotations: {}
