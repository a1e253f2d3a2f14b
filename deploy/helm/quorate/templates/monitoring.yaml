{{- $labels := merge (dict) .Values.monitoring.labels (include "quorate.labels" . | fromYaml) }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: quorate
  labels: {{ toJson $labels }}
spec:
  # Only one of the two Services, or each node would be scraped twice.
  selector:
    matchLabels: {{- include "quorate.selector" . | nindent 6 }}
      app.kubernetes.io/component: peers
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.monitoring.interval }}
      scheme: {{ include "quorate.scheme" . }}
      {{- if .Values.tls.secretName }}
      tlsConfig:
        serverName: quorate-0.{{ include "quorate.peersDomain" . }}
        ca: { secret: { name: {{ quote .Values.tls.secretName }}, key: ca.crt } }
        {{- with .Values.tls.clientSecretName }}
        cert: { secret: { name: {{ quote . }}, key: tls.crt } }
        keySecret: { name: {{ quote . }}, key: tls.key }
        {{- end }}
      {{- end }}
      relabelings:
        - { action: replace, targetLabel: job, replacement: {{ include "quorate.job" . | quote }} }
        # A pod's address changes with each restart, and its name does not.
        - { action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name] }
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: quorate
  labels: {{ toJson $labels }}
spec:
  {{- .Files.Get "files/alerts.yml" | replace "job=\"quorate\"" (printf "job=%q" (include "quorate.job" .)) | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: quorate-dashboard
  labels: {{ merge (dict) $labels (dict "grafana_dashboard" "1") | toJson }}
data:
  quorate.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
