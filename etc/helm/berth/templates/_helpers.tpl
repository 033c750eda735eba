{{/* The labels that select one component's pods. It takes (list $ COMPONENT). */}}
{{- define "berth.labels" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* The port that people connect to, or nothing if Kubernetes chooses it. */}}
{{- define "berth.port" -}}
{{ if eq .Values.service.type "NodePort" }}{{ .Values.service.nodePort | default "" }}{{ else }}{{ .Values.service.port }}{{ end }}
{{- end }}

{{/* A file as an editor may have saved it, without a byte-order mark or CRLF. */}}
{{- define "berth.text" -}}
{{ trimPrefix "\ufeff" . | replace "\r\n" "\n" | trim }}
{{- end }}

{{/* The operator's own text stands between the keys of the top level and the tables, so that it can have both. */}}
{{- define "berth.toml" -}}
{{- $key := include "berth.text" .Values.operator.key | required "operator.key is needed: --set-file operator.key=$HOME/.ssh/id_ed25519.pub" }}
{{- if contains "PRIVATE KEY" $key }}{{ fail "operator.key is a private key; give the file that ends in .pub" }}{{ end -}}
listen = ":2222"
state_dir = "/var/lib/berth/state"
backend = "kubernetes"
{{- if and .Values.host (include "berth.port" .) }}
public_address = "{{ .Values.host }}:{{ include "berth.port" . }}"
{{- end }}

{{ include "berth.text" .Values.config }}

[users.{{ .Values.operator.name }}]
role = "operator"
keys = {{ splitList "\n" $key | compact | toRawJson }}

[kubernetes]
namespace = {{ toJson .Release.Namespace }}
owner = {{ toJson .Release.Name }}
labels = { "app.kubernetes.io/name" = "berth", "app.kubernetes.io/instance" = {{ toJson .Release.Name }} }
image = {{ toJson .Values.image.name }}
image_pull_policy = {{ toJson .Values.image.pullPolicy }}
image_pull_secrets = {{ toJson .Values.image.pullSecrets }}
{{- with .Values.storageClass }}
storage_class = {{ toJson . }}
{{- end }}
{{- with .Values.workspaces }}
volume_size = {{ regexReplaceAll "i$" .volumeSize "iB" | toJson }}
start_timeout = {{ toJson .startTimeout }}
tolerate = {{ toJson .tolerate }}
{{- with .runtimeClass }}
runtime_class = {{ toJson . }}
{{- end }}
{{- with .seccompProfile }}
seccomp_profile = {{ toJson . }}
{{- end }}
{{- range $name, $value := .nodeSelector }}
node_selector.{{ toJson $name }} = {{ toString $value | toJson }}
{{- end }}
{{- end }}
{{- end }}

{{/* What the server's pod and the check before it have in common. */}}
{{- define "berth.pod" -}}
enableServiceLinks: false
imagePullSecrets: [{{ range .Values.image.pullSecrets }}{name: {{ toJson . }}},{{ end }}]
nodeSelector: {{ toJson .Values.server.nodeSelector }}
tolerations: {{ toJson .Values.server.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "berth.container" -}}
image: {{ toJson .Values.image.name }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources: {{ toJson .Values.server.resources }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The volumes below /etc/berth. It takes (list $ SECRET_WITH_BERTH_TOML). */}}
{{- define "berth.configVolumes" -}}
- name: config
  secret: {secretName: {{ last . }}}
- name: secrets
{{- with (first .).Values.existingSecret }}
  secret: {secretName: {{ toJson . }}, defaultMode: 0440}
{{- else }}
  emptyDir: {}
{{- end }}
{{- end }}

{{- define "berth.configMounts" -}}
- {name: config, mountPath: /etc/berth/berth.toml, subPath: berth.toml, readOnly: true}
- {name: secrets, mountPath: /etc/berth/secrets, readOnly: true}
{{- end }}
