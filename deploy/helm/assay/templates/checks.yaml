{{- /* Combinations that would install something that cannot work, or that ignores a value. */ -}}
{{- $v := .Values -}}
{{- if and (eq $v.mode "scanner") (include "assay.hasPostgres" .) }}
{{- fail "mode=scanner records into a fleet's database: set database.existingSecret" }}
{{- end }}
{{- if and (include "assay.scans" .) (not (or $v.policies.podSecurity $v.policies.builtin $v.policies.cluster $v.policies.extra $v.policies.reports)) }}
{{- fail "every source under policies is turned off, so there is nothing to audit against" }}
{{- end }}
{{- if and $v.ingress.enabled (not (include "assay.hasPages" .)) }}
{{- fail (printf "mode=%s serves no pages: turn ingress.enabled off" $v.mode) }}
{{- end }}
{{- if and (or $v.serviceMonitor.enabled $v.prometheusRule.enabled) (not (include "assay.serves" .)) }}
{{- fail "mode=cronjob serves no metrics: turn serviceMonitor.enabled and prometheusRule.enabled off" }}
{{- end }}
{{- if and (or $v.notifications.sinks $v.web.tlsSecret) (not (include "assay.serves" .)) }}
{{- fail "mode=cronjob has no daemon for notifications.sinks or web.tlsSecret" }}
{{- end }}
{{- if and $v.web.oidc.issuer (not (and $v.web.oidc.clientID (or $v.web.oidc.groups $v.web.oidc.emails) (include "assay.publicURL" .))) }}
{{- fail "web.oidc.issuer needs web.oidc.clientID, web.oidc.groups or web.oidc.emails, and an Ingress or web.publicURL" }}
{{- end }}
{{- range $v.rbac.extraResources }}
{{- if and (or (has "" .apiGroups) (has "*" .apiGroups)) (or (has "secrets" .resources) (has "*" .resources)) }}
{{- fail "rbac.extraResources would let assay read Secrets; name the custom resources that your policies need" }}
{{- end }}
{{- end }}
