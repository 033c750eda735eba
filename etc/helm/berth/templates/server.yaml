apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}-state
  labels: {{- include "berth.labels" (list $ "server") | nindent 4 }}
  annotations:
    # It has the keys and the audit trail, and says which volume is whose.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.storageClass }}
  storageClassName: {{ toJson . }}
  {{- end }}
  resources:
    requests: {storage: {{ trimSuffix "B" .Values.server.volumeSize | toJson }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "berth.labels" (list $ "server") | nindent 4 }}
spec:
  # One server owns the state directory.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "berth.labels" (list $ "server") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "berth.labels" (list $ "server") | nindent 8 }}
      annotations:
        berth/config: {{ include "berth.toml" . | sha256sum | quote }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      {{- include "berth.pod" . | nindent 6 }}
      containers:
        - name: berth
          command: [berth, serve]
          {{- include "berth.container" . | nindent 10 }}
          env:
            - {name: DOCKER_CONFIG, value: /etc/berth/secrets}
          ports:
            - {name: ssh, containerPort: 2222}
            - {name: web, containerPort: 2280}
          # A probe of the port would count as a failed login.
          startupProbe:
            exec: {command: [berth, workspace, list]}
            periodSeconds: 1
            timeoutSeconds: 10
            failureThreshold: 300
          volumeMounts:
            - {name: state, mountPath: /var/lib/berth}
            - {name: tmp, mountPath: /tmp}
            {{- include "berth.configMounts" . | nindent 12 }}
      volumes:
        - name: state
          persistentVolumeClaim: {claimName: {{ .Release.Name }}-state}
        - name: tmp
          emptyDir: {}
        {{- include "berth.configVolumes" (list $ (print .Release.Name "-config")) | nindent 8 }}
