{{- if include "assay.hasPostgres" . -}}
{{- $metadata := include "assay.metadata" (list . "postgres" "-postgres") | nindent 2 -}}
{{- $selector := include "assay.selector" (list . "postgres") -}}
{{- if not .Values.postgres.existingSecret -}}
apiVersion: v1
kind: Secret
metadata:
  {{- $metadata }}
  annotations:
    helm.sh/resource-policy: keep
# Postgres reads the password only when it makes the database. A tool that renders the chart without a
# cluster would draw a new one on each sync, and must fail rather than lock assay out.
immutable: true
data:
  password: {{ include "assay.secretValue" (list . (include "assay.postgresSecret" .) "password") }}
---
{{ end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- $metadata }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Service
metadata:
  {{- $metadata }}
spec:
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- $metadata }}
spec:
  serviceName: {{ include "assay.name" . }}-postgres
  replicas: 1
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      # With no version among the labels, an upgrade of assay does not restart Postgres.
      labels:
        {{- toYaml (merge (fromYaml $selector) .Values.podLabels) | nindent 8 }}
    spec:
      serviceAccountName: {{ include "assay.name" . }}-postgres
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 120
      {{- include "assay.podSettings" . | nindent 6 }}
      containers:
        - name: postgres
          image: {{ quote .Values.postgres.image }}
          env:
            - {name: POSTGRES_USER, value: assay}
            - {name: POSTGRES_DB, value: assay}
            - {name: POSTGRES_INITDB_ARGS, value: --data-checksums --encoding=UTF8 --locale=C}
            # A folder below the mount, since Postgres must own it and a new volume may hold lost+found.
            - {name: PGDATA, value: /data/postgres}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ include "assay.postgresSecret" . | quote }}, key: password}
          ports:
            - {name: postgres, containerPort: 5432}
          readinessProbe:
            exec: {command: [pg_isready, --quiet, --host=127.0.0.1, --username=assay]}
            timeoutSeconds: 5
          # The port is open during crash recovery too, so a long recovery is not cut short.
          livenessProbe:
            tcpSocket: {port: postgres}
            initialDelaySeconds: 60
            periodSeconds: 30
            failureThreshold: 10
          resources:
            {{- toYaml .Values.postgres.resources | nindent 12 }}
          {{- include "assay.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: socket, mountPath: /var/run/postgresql}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: socket, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        # Parallel queries need more shared memory than a container's 64 MiB.
        - {name: shm, emptyDir: {medium: Memory}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.postgres.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.postgres.storage }}}
{{- end }}
