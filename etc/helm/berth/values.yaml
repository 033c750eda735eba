# docs/kubernetes.md explains these. Only operator.key is needed.

operator:
  name: admin
  # A line of authorized_keys: --set-file operator.key=$HOME/.ssh/id_ed25519.pub
  key: ""

# More of berth.toml: users, workspaces, policies. The chart writes listen, state_dir, backend, public_address and [kubernetes].
config: ""
# A Secret whose keys become files in /etc/berth/secrets, for the `file` of a secret or credential, or for a TLS key.
existingSecret: ""

# What `make image` made, where the nodes can pull it.
image:
  name: berth:latest
  pullPolicy: IfNotPresent
  pullSecrets: []

# The name under which people reach the Service.
host: ""
service:
  type: LoadBalancer
  port: 22
  nodePort: null
  # Local keeps the clients' addresses, for the audit trail and for the limits on failed logins.
  externalTrafficPolicy: Local
  annotations: {}

web:
  # Serves the dashboard at the Service RELEASE-web. `config` then needs a [web] table, as the docs show.
  enabled: false

# Empty means the cluster's default.
storageClass: ""

server:
  # For the keys, the audit trail, the journal, the logs of tasks, and the images.
  volumeSize: 20Gi
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  nodeSelector: {}
  tolerations: []

workspaces:
  # For the files of a workspace that has no `disk`.
  volumeSize: 20Gi
  startTimeout: 5m
  runtimeClass: ""
  # A file below each kubelet's seccomp directory, such as berth.json. Empty means Unconfined.
  seccompProfile: ""
  nodeSelector: {}
  # The keys of taints.
  tolerate: []

networkPolicy: true
