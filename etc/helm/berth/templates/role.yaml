# The workspaces' pods belong to this account, so they end when the chart is uninstalled. Their volumes belong to nothing.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "berth.labels" (list $ "server") | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "berth.labels" (list $ "server") | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, delete, list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, delete, get, patch]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [events], verbs: [watch]}
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [{{ toJson .Release.Name }}], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "berth.labels" (list $ "server") | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ toJson .Release.Name }}}
subjects:
  - {kind: ServiceAccount, name: {{ toJson .Release.Name }}, namespace: {{ toJson .Release.Namespace }}}
