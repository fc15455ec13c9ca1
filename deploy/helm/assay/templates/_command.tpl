{{/* Nine tenths of a memory quantity, in bytes. The rest is for what Go's collector does not count. */}}
{{- define "assay.goMemoryLimit" -}}
{{- $unit := regexFind "[kKMGT]i?$" (toString .) -}}
{{- $sizes := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{ mulf (trimSuffix $unit (toString .) | float64) (get $sizes $unit) 0.9 | int64 }}
{{- end }}

{{- define "assay.args" -}}
{{- $v := .Values -}}
{{- if include "assay.serves" . }}
- serve
- --listen=:8080
{{- if include "assay.scans" . }}
- {{ printf "--schedule=%s%s" (ternary "" (printf "CRON_TZ=%s " $v.timeZone) (empty $v.timeZone)) $v.schedule | quote }}
{{- else }}
- --no-scan
{{- end }}
{{- else }}
- scan
- --fail-on=never
{{- end }}
- {{ printf "--retention=%s" $v.retention | quote }}
{{- if include "assay.scans" . }}
- --prune
{{- with $v.clusterName }}
- {{ printf "--cluster-name=%s" . | quote }}
{{- end }}
{{- with $v.policies.podSecurity }}
- --pod-security={{ . }}
{{- end }}
{{- if $v.policies.podSecurityConfig }}
- --pod-security-config=/etc/assay/pod-security.yaml
{{- end }}
{{- with $v.policies.builtin }}
- --builtin={{ join "," . }}
{{- end }}
{{- with $v.policies.targetVersion }}
- --target-version={{ . }}
{{- end }}
{{- with $v.policies.skip }}
- {{ printf "--skip-policy=%s" (join "," .) | quote }}
{{- end }}
{{- $reports := dig "reports" (list "trivy" "policy-reports") $v.policies }}
{{- with $reports }}
- --reports={{ join "," . }}
{{- end }}
{{- if and (has "trivy" $reports) $v.policies.vulnerabilitySeverity }}
- --vulnerability-severity={{ $v.policies.vulnerabilitySeverity }}
{{- end }}
{{- if $v.policies.cluster }}
- --cluster-policies
{{- end }}
{{- if or $v.policies.extra $v.exceptions }}
- -p=/etc/assay/policies.yaml
{{- end }}
{{- range $v.exceptionNamespaces }}
- --exception-namespace={{ . }}
{{- end }}
{{- range $v.teamLabels }}
- --team-label={{ . }}
{{- end }}
{{- /* An upgrade with --reuse-values has no such key. */}}
{{- with $v.objects }}
{{- if not .store }}
- --no-store-objects
{{- end }}
{{- range .resources }}
- {{ printf "--store-resource=%s" . | quote }}
{{- end }}
{{- end }}
{{- end }}
{{- if eq $v.mode "scanner" }}
- --no-pages
{{- end }}
{{- if $v.web.tlsSecret }}
- --tls-cert-file=/etc/tls/tls.crt
- --tls-key-file=/etc/tls/tls.key
{{- end }}
{{- if include "assay.hasPages" . }}
{{- include "assay.accessArgs" . }}
{{- range $name, $_ := $v.frameworks }}
- --framework-file=/etc/assay/{{ $name }}.yml
{{- end }}
{{- end }}
{{- if $v.notifications.sinks }}
- --notifications=/etc/assay/notifications.yaml
{{- end }}
{{- range $v.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{- define "assay.accessArgs" -}}
{{- with include "assay.publicURL" . }}
- --public-url={{ . }}
{{- end }}
{{- $oidc := .Values.web.oidc }}
{{- if $oidc.issuer }}
- --oidc-issuer={{ $oidc.issuer }}
- {{ printf "--oidc-client-id=%s" $oidc.clientID | quote }}
- {{ printf "--oidc-groups-claim=%s" $oidc.groupsClaim | quote }}
{{- range $group, $teams := $oidc.groups }}
{{- range $teams }}
{{- /* The flag takes comma-separated values, and a directory's group names hold commas. */}}
- {{ printf "--oidc-group=\"%s=%s\"" (replace `"` `""` $group) . | quote }}
{{- end }}
{{- end }}
{{- range $address, $teams := $oidc.emails }}
{{- range $teams }}
- {{ printf "--oidc-email=%s=%s" $address . | quote }}
{{- end }}
{{- end }}
{{- range $oidc.scopes }}
- {{ printf "--oidc-scope=%s" . | quote }}
{{- end }}
{{- end }}
{{- end }}

{{- define "assay.env" -}}
{{- if include "assay.hasPostgres" . }}
- name: ASSAY_DATABASE_URL
  value: postgres://assay@{{ include "assay.name" . }}-postgres:5432/assay?sslmode=disable
- name: PGPASSWORD
  valueFrom:
    secretKeyRef: {name: {{ include "assay.postgresSecret" . | quote }}, key: password}
{{- else }}
- name: ASSAY_DATABASE_URL
  valueFrom:
    secretKeyRef: {name: {{ quote .Values.database.existingSecret }}, key: {{ quote .Values.database.key }}}
{{- end }}
{{- if include "assay.hasPages" . }}
- name: ASSAY_TOKEN
  valueFrom:
    secretKeyRef: {name: {{ include "assay.tokenSecret" . | quote }}, key: token}
{{- with .Values.web.oidc.existingSecret }}
- name: ASSAY_OIDC_CLIENT_SECRET
  valueFrom:
    secretKeyRef: {name: {{ quote . }}, key: client-secret}
{{- end }}
{{- end }}
{{- with dig "limits" "memory" "" (.Values.resources | default dict) }}
- name: GOMEMLIMIT
  value: {{ include "assay.goMemoryLimit" . | quote }}
{{- end }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}
