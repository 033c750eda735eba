{{- if .Values.networkPolicy }}
# Only the server may connect to a workspace's pod. What goes out is decided by the workspace's network profile.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}-workspaces
  labels: {{- include "berth.labels" (list $ "server") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "berth.labels" (list $ "workspace") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "berth.labels" (list $ "server") | nindent 14 }}
      ports:
        - {port: 2223}
{{- end }}
