{{- if .Values.networkPolicy.enabled }}
# Nothing limits egress: the nodes probe instances, and call webhooks and identity providers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: quorate
  labels: {{- include "quorate.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "quorate.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 7848 }]
      from:
        - podSelector:
            matchLabels: {{- include "quorate.selector" . | nindent 14 }}
    - ports: [{ port: 8848 }, { port: 9848 }]
      {{- with .Values.networkPolicy.clients }}
      from:
        - podSelector:
            matchExpressions:
              - { key: app.kubernetes.io/name, operator: In, values: [quorate, quorate-members] }
        {{- range . }}
        - {{ toJson . }}
        {{- end }}
      {{- end }}
{{- end }}
