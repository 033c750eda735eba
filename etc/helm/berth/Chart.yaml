apiVersion: v2
name: berth
description: An SSH server that hands out sandboxed workspaces, each a pod with a volume of its own
type: application
version: 1.0.0
# Pods with user namespaces are on by default from this release.
kubeVersion: ">=1.33.0-0"
