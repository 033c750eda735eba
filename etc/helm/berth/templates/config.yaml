# It is a Secret since the `env` of a user or workspace may hold one.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-config
  labels: {{- include "berth.labels" (list $ "server") | nindent 4 }}
data:
  berth.toml: {{ include "berth.toml" . | b64enc }}
