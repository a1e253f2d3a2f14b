{{- /* Refuses what the schema cannot: values that contradict each other, or the cluster. */}}
{{- with .Values }}
{{- if and (or .tls.optional .tls.clientSecretName) (not .tls.secretName) }}
  {{- fail "tls.optional and tls.clientSecretName need tls.secretName" }}
{{- end }}
{{- if and .tls.optional .tls.clientSecretName }}
  {{- fail "tls.clientSecretName keeps nobody out while tls.optional lets them in without TLS; drop one" }}
{{- end }}
{{- if and .ingress.enabled (not .ingress.host) }}
  {{- fail "ingress.enabled needs ingress.host" }}
{{- end }}
{{- if and .backups.claimName (not .backups.enabled) }}
  {{- fail "backups.claimName needs backups.enabled" }}
{{- end }}
{{- if and .monitoring.alerts (not .monitoring.serviceMonitor) }}
  {{- fail "monitoring.alerts needs monitoring.serviceMonitor, whose job the alerts name" }}
{{- end }}
{{- end }}

{{- /* Only an upgrade removes members, so an installation must not leave any without a pod. */}}
{{- $claim := printf "data-quorate-%d" (int .Values.replicas) }}
{{- if and .Release.IsInstall (lookup "v1" "PersistentVolumeClaim" .Release.Namespace $claim) }}
  {{- fail (printf "the claim %s belongs to a larger cluster; install with as many replicas as that has, and then upgrade to fewer. If the claim is left from shrinking, delete it" $claim) }}
{{- end }}
