# An install or upgrade stops here if berth refuses the configuration. A running server stays.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-check
  annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "-1", helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded"}
data:
  berth.toml: {{ include "berth.toml" . | b64enc }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-check
  labels: {{- include "berth.labels" (list $ "check") | nindent 4 }}
  annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded", helm.sh/hook-output-log-policy: hook-failed}
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  {{- include "berth.pod" . | nindent 2 }}
  containers:
    - name: check
      command: [berth, config, check]
      {{- include "berth.container" . | nindent 6 }}
      volumeMounts: {{- include "berth.configMounts" . | nindent 8 }}
  volumes: {{- include "berth.configVolumes" (list $ (print .Release.Name "-check")) | nindent 4 }}
