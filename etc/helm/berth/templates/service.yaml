apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "berth.labels" (list $ "server") | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  {{- if ne .Values.service.type "ClusterIP" }}
  externalTrafficPolicy: {{ .Values.service.externalTrafficPolicy }}
  {{- end }}
  selector: {{- include "berth.labels" (list $ "server") | nindent 4 }}
  ports:
    - name: ssh
      port: {{ .Values.service.port }}
      targetPort: ssh
      {{- with .Values.service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
{{- if .Values.web.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-web
  labels: {{- include "berth.labels" (list $ "server") | nindent 4 }}
spec:
  selector: {{- include "berth.labels" (list $ "server") | nindent 4 }}
  ports:
    - {name: web, port: 2280, targetPort: web}
{{- end }}
