{{- if .Values.rollout.image }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: quorate-rollout
  labels: {{- include "quorate.labels" . | nindent 4 }}
---
{{- $pods := list }}
{{- range until (int .Values.replicas) }}
  {{- $pods = append $pods (print "quorate-" .) }}
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: quorate-rollout
  labels: {{- include "quorate.labels" . | nindent 4 }}
rules:
  - { apiGroups: [apps], resources: [statefulsets], resourceNames: [quorate], verbs: [get] }
  - { apiGroups: [""], resources: [pods], verbs: [list] }
  - { apiGroups: [""], resources: [pods/eviction], resourceNames: {{ toJson $pods }}, verbs: [create] }
  # For a lone node that is to have peers.
  - { apiGroups: [""], resources: [pods], resourceNames: [quorate-0], verbs: [delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: quorate-rollout
  labels: {{- include "quorate.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: quorate-rollout }
subjects:
  - { kind: ServiceAccount, name: quorate-rollout, namespace: {{ quote .Release.Namespace }} }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: quorate-rollout
  labels: {{- include "quorate.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: quorate-rollout
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      restartPolicy: Never
      serviceAccountName: quorate-rollout
      {{- include "quorate.podSettings" . | nindent 6 }}
      containers:
        - name: rollout
          image: {{ quote .Values.rollout.image }}
          command: [bash, -c, {{ include "quorate.script" (.Files.Get "files/rollout") }}]
          env:
            - name: PATIENCE_SECONDS
              value: {{ add 300 .Values.rollout.startupSeconds .Values.rollout.minReadySeconds | quote }}
          {{- include "quorate.jobResources" . | nindent 10 }}
          {{- include "quorate.containerSecurity" . | nindent 10 }}
{{- end }}
