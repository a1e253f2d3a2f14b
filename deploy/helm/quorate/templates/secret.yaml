{{- if and .Values.secret.create (not (lookup "v1" "Secret" .Release.Namespace .Values.secret.name)) }}
# A hook is no part of the release, so no upgrade, rollback or uninstallation touches it.
apiVersion: v1
kind: Secret
metadata:
  name: {{ quote .Values.secret.name }}
  annotations:
    helm.sh/hook: pre-install
stringData:
  cluster-secret: {{ randAlphaNum 32 | quote }}
  admin-password: {{ randAlphaNum 32 | quote }}
{{- end }}
