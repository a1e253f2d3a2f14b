# The nodes reread this file, so a change in their number restarts none of them.
apiVersion: v1
kind: ConfigMap
metadata:
  name: quorate-members
  labels: {{- include "quorate.labels" . | nindent 4 }}
data:
  replicas: {{ quote .Values.replicas }}
  cluster.conf: |
    {{- range until (int .Values.replicas) }}
    quorate-{{ . }}.quorate-peers:8848
    {{- end }}
---
# Members leave while their pods still vote. If this fails, Helm changes nothing.
apiVersion: batch/v1
kind: Job
metadata:
  name: quorate-shrink
  labels: {{- include "quorate.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  # Within Helm's default timeout, so that it does not go on after Helm has given up.
  activeDeadlineSeconds: 240
  template: {{- include "quorate.membersPod" (list . "shrink") | nindent 4 }}
{{- if gt (int .Values.replicas) 1 }}
{{- $pod := include "quorate.membersPod" (list . "rejoin") }}
---
# Not a hook, since it may have to wait for a rollout that begins only once Helm has returned.
apiVersion: batch/v1
kind: Job
metadata:
  # A Job runs once and cannot be changed, so each revision has its own.
  name: quorate-rejoin-{{ print .Release.Revision $pod | sha256sum | trunc 8 }}
  labels: {{- include "quorate.labels" . | nindent 4 }}
spec:
  backoffLimit: 0
  template: {{- $pod | nindent 4 }}
{{- end }}
