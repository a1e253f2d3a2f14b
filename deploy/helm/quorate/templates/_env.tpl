{{/* A node's settings. */}}
{{- define "quorate.nodeEnv" -}}
{{- $values := .Values -}}
- name: POD_NAME
  valueFrom:
    fieldRef: { fieldPath: metadata.name }
- { name: QUORATE_ADVERTISE, value: "$(POD_NAME).quorate-peers:8848" }
- { name: QUORATE_MAX_CONNECTIONS, value: {{ int $values.maxConnections | quote }} }
- { name: QUORATE_LOG_FORMAT, value: json }

{{- if gt (int $values.replicas) 1 }}
- { name: QUORATE_CLUSTER_CONF, value: /run/quorate/members/cluster.conf }
- name: QUORATE_CLUSTER_SECRET
  valueFrom:
    secretKeyRef: { name: {{ quote $values.secret.name }}, key: cluster-secret }
{{- end }}

{{- if $values.logins.enabled }}
- { name: QUORATE_AUTH, value: "true" }
- name: QUORATE_ADMIN_PASSWORD
  valueFrom:
    secretKeyRef: { name: {{ quote $values.secret.name }}, key: admin-password }
{{- else }}
{{- $hosts := append $values.logins.allowedHosts $values.ingress.host }}
{{- $namespace := .Release.Namespace }}
{{- range list $namespace (print $namespace ".svc") (print $namespace ".svc." $values.clusterDomain) }}
  {{- $hosts = concat $hosts (list (print "quorate." .) (print "*.quorate-peers." .)) }}
{{- end }}
- { name: QUORATE_ALLOW_ANONYMOUS, value: "true" }
- { name: QUORATE_ALLOWED_HOSTS, value: {{ compact $hosts | join "," | quote }} }
{{- end }}

{{- with $values.trustedProxies }}
- { name: QUORATE_TRUSTED_PROXIES, value: {{ join "," . | quote }} }
{{- end }}

{{- if $values.tls.secretName }}
- { name: QUORATE_TLS_CERT, value: /run/quorate/tls/tls.crt }
- { name: QUORATE_TLS_KEY, value: /run/quorate/tls/tls.key }
{{- end }}
{{- if $values.tls.optional }}
- { name: QUORATE_TLS_OPTIONAL, value: "true" }
{{- end }}
{{- if $values.tls.clientSecretName }}
- { name: QUORATE_TLS_CLIENT_CA, value: /run/quorate/client/ca.crt }
{{- end }}

{{- if $values.encryption.secretName }}
- name: QUORATE_ENCRYPTION_KEY
  valueFrom:
    secretKeyRef: { name: {{ quote $values.encryption.secretName }}, key: key }
{{- else if $values.encryption.oldSecretName }}
- { name: QUORATE_ENCRYPTION_KEY, value: none }
{{- end }}
{{- with $values.encryption.oldSecretName }}
- name: QUORATE_OLD_ENCRYPTION_KEY
  valueFrom:
    secretKeyRef: { name: {{ quote . }}, key: key }
{{- end }}

{{- if $values.backups.enabled }}
- name: QUORATE_BACKUP_DIR
  value: {{ if $values.backups.claimName }}/var/lib/quorate-backups/$(POD_NAME){{ else }}/var/lib/quorate/backups{{ end }}
- { name: QUORATE_BACKUP_INTERVAL, value: {{ quote $values.backups.interval }} }
- { name: QUORATE_BACKUP_KEEP, value: {{ int $values.backups.keep | quote }} }
{{- end }}
# For the command line in this pod.
- name: QUORATE_SERVER
  value: {{ include "quorate.scheme" . }}://$(POD_NAME).{{ include "quorate.peersDomain" . }}:8848
{{- include "quorate.clientEnv" . }}
{{- range $values.extraEnv }}
- {{ toJson . }}
{{- end }}
{{- end }}
