{{/* Selects the nodes. It cannot change in a StatefulSet, and no Job's pod may match it. */}}
{{- define "quorate.selector" -}}
app.kubernetes.io/name: quorate
{{- end }}

{{- define "quorate.labels" -}}
{{ include "quorate.selector" . }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "quorate.image" -}}
{{ required "set image.repository to where you have pushed the image" .Values.image.repository }}:
{{- .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "quorate.scheme" -}}
{{ if .Values.tls.secretName }}https{{ else }}http{{ end }}
{{- end }}

{{/* A certificate for *.DOMAIN is good for every node. */}}
{{- define "quorate.peersDomain" -}}
quorate-peers.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end }}

{{/* Prometheus's `job`. It has the namespace, since the alerts take a job for one cluster. */}}
{{- define "quorate.job" -}}
{{ .Release.Namespace }}/quorate
{{- end }}

{{/* What the pods of nodes and of Jobs have in common. */}}
{{- define "quorate.podSettings" -}}
# The link to the Service `quorate` would set QUORATE_PORT=tcp://..., which is not a port.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- end }}

{{- define "quorate.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{- define "quorate.jobResources" -}}
resources:
  requests: { cpu: 10m, memory: 64Mi }
  limits: { memory: 256Mi }
{{- end }}

{{/* What the command line needs in order to call a node over TLS. */}}
{{- define "quorate.clientEnv" -}}
{{- if .Values.tls.secretName }}
- { name: QUORATE_CA_CERT, value: /run/quorate/tls/ca.crt }
{{- end }}
{{- if .Values.tls.clientSecretName }}
- { name: QUORATE_CLIENT_CERT, value: /run/quorate/client/tls.crt }
- { name: QUORATE_CLIENT_KEY, value: /run/quorate/client/tls.key }
{{- end }}
{{- end }}

{{- define "quorate.tlsMounts" -}}
{{- if .Values.tls.secretName }}
- { name: tls, mountPath: /run/quorate/tls, readOnly: true }
{{- end }}
{{- if .Values.tls.clientSecretName }}
- { name: client, mountPath: /run/quorate/client, readOnly: true }
{{- end }}
{{- end }}

{{- define "quorate.tlsVolumes" -}}
{{- with .Values.tls.secretName }}
- { name: tls, secret: { secretName: {{ quote . }} } }
{{- end }}
{{- with .Values.tls.clientSecretName }}
- { name: client, secret: { secretName: {{ quote . }} } }
{{- end }}
{{- end }}

{{/* A script as one argument of a container, in which Kubernetes would expand $(NAME) and $$. */}}
{{- define "quorate.script" -}}
{{ replace "$" "$$" . | toJson }}
{{- end }}

{{/* The pod of a Job that runs files/members. Takes a list of the chart's context and the action. */}}
{{- define "quorate.membersPod" -}}
{{- $action := last . }}
{{- with first . -}}
metadata:
  labels:
    app.kubernetes.io/name: quorate-members
  annotations: {{ toJson .Values.podAnnotations }}
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  {{- include "quorate.podSettings" . | nindent 2 }}
  containers:
    - name: {{ $action }}
      image: {{ include "quorate.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      command: [sh, -c, {{ include "quorate.script" (.Files.Get "files/members") }}, members, {{ $action }}]
      env:
        - { name: REPLICAS, value: {{ quote .Values.replicas }} }
        # Read when the pod starts, not when the chart is rendered, so that it holds in a rollback too.
        - name: FORMER_REPLICAS
          valueFrom:
            configMapKeyRef: { name: quorate-members, key: replicas, optional: true }
        - { name: SCHEME, value: {{ include "quorate.scheme" . }} }
        - { name: PEERS_DOMAIN, value: {{ include "quorate.peersDomain" . }} }
        - name: QUORATE_PASSWORD
          valueFrom:
            secretKeyRef: { name: {{ quote .Values.secret.name }}, key: admin-password, optional: true }
        - name: QUORATE_TOKEN
          valueFrom:
            secretKeyRef: { name: {{ quote .Values.secret.name }}, key: admin-token, optional: true }
        {{- include "quorate.clientEnv" . | nindent 8 }}
      {{- include "quorate.jobResources" . | nindent 6 }}
      {{- include "quorate.containerSecurity" . | nindent 6 }}
  {{- if .Values.tls.secretName }}
      volumeMounts: {{- include "quorate.tlsMounts" . | nindent 8 }}
  volumes: {{- include "quorate.tlsVolumes" . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
