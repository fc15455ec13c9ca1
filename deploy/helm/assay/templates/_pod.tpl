{{/* What assay's pods and Postgres's have in common. */}}
{{- define "assay.podSettings" -}}
enableServiceLinks: false
securityContext:
  {{- $context := dict "runAsNonRoot" true "fsGroupChangePolicy" "OnRootMismatch" "seccompProfile" (dict "type" "RuntimeDefault") }}
  {{- toYaml (mergeOverwrite $context (.Values.podSecurityContext | default dict)) | nindent 2 }}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with get $.Values $field }}
{{ toYaml (dict $field .) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "assay.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The pod template of the Deployment and of the CronJob. */}}
{{- define "assay.pod" -}}
{{- $v := .Values -}}
{{- $scheme := ternary "HTTP" "HTTPS" (empty $v.web.tlsSecret) -}}
{{- $secrets := dict "tls" $v.web.tlsSecret "notifications" $v.notifications.existingSecret -}}
metadata:
  labels:
    {{- toYaml (merge (include "assay.labels" (list . "assay") | fromYaml) $v.podLabels) | nindent 4 }}
  annotations:
    {{- toYaml (merge (dict "checksum/config" (include "assay.config" . | sha256sum)) $v.podAnnotations) | nindent 4 }}
spec:
  serviceAccountName: {{ include "assay.name" . }}
  automountServiceAccountToken: {{ not (empty (include "assay.scans" .)) }}
  {{- if not (include "assay.serves" .) }}
  restartPolicy: Never
  {{- end }}
  {{- include "assay.podSettings" . | nindent 2 }}
  containers:
    - name: assay
      image: "{{ $v.image.repository }}:{{ $v.image.tag | default .Chart.AppVersion }}{{ with $v.image.digest }}@{{ . }}{{ end }}"
      imagePullPolicy: {{ $v.image.pullPolicy }}
      args:
        {{- include "assay.args" . | trim | nindent 8 }}
      env:
        {{- include "assay.env" . | trim | nindent 8 }}
      {{- if include "assay.serves" . }}
      ports:
        - {name: http, containerPort: 8080}
      # /healthz asks neither the database nor the API server, so their outage restarts nothing.
      startupProbe:
        httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
        periodSeconds: 2
        failureThreshold: 150
      livenessProbe:
        httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
        timeoutSeconds: 5
        failureThreshold: 6
      {{- /* Pages stay in service without their database, so that they can say that it is down. */}}
      readinessProbe:
        httpGet: {path: {{ if include "assay.hasPages" . }}/healthz{{ else }}/readyz{{ end }}, port: http, scheme: {{ $scheme }}}
        timeoutSeconds: 5
      {{- end }}
      terminationMessagePolicy: FallbackToLogsOnError
      resources:
        {{- toYaml $v.resources | nindent 8 }}
      {{- include "assay.containerSecurity" . | nindent 6 }}
      volumeMounts:
        - {name: config, mountPath: /etc/assay, readOnly: true}
        - {name: tmp, mountPath: /tmp}
        {{- range $name, $secret := $secrets }}
        {{- if $secret }}
        - {name: {{ $name }}, mountPath: /etc/{{ $name }}, readOnly: true}
        {{- end }}
        {{- end }}
        {{- with $v.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumes:
    - name: config
      configMap: {name: {{ include "assay.name" . }}}
    - name: tmp
      emptyDir: {}
    {{- range $name, $secret := $secrets }}
    {{- if $secret }}
    - name: {{ $name }}
      secret: {secretName: {{ quote $secret }}}
    {{- end }}
    {{- end }}
    {{- with $v.extraVolumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
