package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/netrule"
)

// leastPodMemory has room for berth itself, which shares a pod's limit with the sessions.
const leastPodMemory = 128 << 20

// Kubernetes is where and how workspaces run as pods. The chart writes it.
type Kubernetes struct {
	Namespace, StorageClass, RuntimeClass string
	// VolumeSize is for the files of a workspace that has no `disk`.
	VolumeSize int64
	// Image has berth, and the programs of the image "host".
	Image, ImagePullPolicy string
	ImagePullSecrets       []string
	// SeccompProfile is a file below the kubelet's seccomp directory, or "" for none.
	SeccompProfile       string
	Labels, NodeSelector map[string]string
	// Tolerate has the keys of taints.
	Tolerate []string
	// Owner is a service account, with which the pods are deleted.
	Owner        string
	StartTimeout time.Duration
	// AccountDir has the server's token, and the API server's authority.
	AccountDir string
}

func (c *Config) readBackend(top value) {
	backend, chosen := top.child("backend")
	table, described := top.child("kubernetes")
	switch {
	case !chosen || backend.choice("local", "kubernetes") != "kubernetes":
		if described {
			table.fail(`this table is only for backend = "kubernetes"; set that, or leave the table out`)
		}
		return
	case !described:
		backend.fail("this needs a [kubernetes] table which the Helm chart writes")
		return
	}
	k := &Kubernetes{
		Namespace: "berth", VolumeSize: 20 << 30, StartTimeout: 5 * time.Minute, AccountDir: "/var/run/secrets/kubernetes.io/serviceaccount",
	}
	name := func(field *string) func(value) { return func(v value) { *field = parsed(v, parseObjectName) } }
	text := func(field *string) func(value) { return func(v value) { *field = strings.TrimSpace(v.scalar()) } }
	table.table(fields{
		"namespace": name(&k.Namespace), "storage_class": name(&k.StorageClass), "runtime_class": name(&k.RuntimeClass), "owner": name(&k.Owner),
		"image": text(&k.Image), "seccomp_profile": text(&k.SeccompProfile),
		"volume_size":        func(v value) { k.VolumeSize = v.size(leastDisk) },
		"image_pull_policy":  func(v value) { k.ImagePullPolicy = pullPolicies[v.choice("always", "ifnotpresent", "never")] },
		"image_pull_secrets": func(v value) { k.ImagePullSecrets = parsedList(v, parseObjectName) },
		"labels":             func(v value) { k.Labels = v.labels() },
		"node_selector":      func(v value) { k.NodeSelector = v.labels() },
		"tolerate":           func(v value) { k.Tolerate = parsedList(v, parseTaint) },
		"start_timeout":      func(v value) { k.StartTimeout = v.duration(time.Second) },
		"account_dir":        func(v value) { k.AccountDir = v.path() },
	})
	c.Kubernetes = k
}

var pullPolicies = map[string]string{"always": "Always", "ifnotpresent": "IfNotPresent", "never": "Never"}

func parseObjectName(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if valid, _ := regexp.MatchString(`^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$`, name); !valid {
		return "", fmt.Errorf("%.70q is no name in Kubernetes; use letters, digits, dots and dashes", text)
	}
	return name, nil
}

func parseTaint(text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", errors.New("an empty key would tolerate every taint; name each")
	}
	return strings.TrimSpace(text), nil
}

func (v value) labels() map[string]string {
	labels := map[string]string{}
	for _, entry := range v.entries() {
		labels[entry.name()] = entry.scalar()
	}
	return labels
}

func isHostsLoopback(entry string) bool {
	rule, _ := netrule.Parse(entry) // its key has reported the error
	return rule.Name == netrule.HostName
}

// refuseInPods fails each key of a table of workspace settings that asks for what a pod cannot give.
func refuseInPods(table value, w Workspace) {
	for _, lack := range []struct {
		key    string
		asked  bool
		reason string
	}{
		{"mounts", len(w.Filesystem.Mounts) > 0, "a pod has no directory of a host; clone or copy the files in"},
		{"host_etc", len(w.Filesystem.HostEtc) > 0, "a pod has no host's /etc; put those files in an `image`"},
		{"packages", len(w.Filesystem.Packages) > 0, "a pod has only one uid, and a package manager needs more; use an `image` that has them"},
		{"allow_hosts", slices.ContainsFunc(w.Network.AllowHosts, isHostsLoopback), netrule.HostName + " leads nowhere; name a Service by its address"},
		{"pids", w.Pids > 0, "a pod cannot be given a limit of its own; set the kubelet's podPidsLimit"},
		{"memory", w.Memory > 0 && w.Memory < leastPodMemory, "a pod's limit must hold berth too; give at least 128MiB"},
	} {
		if v, ok := table.child(lack.key); ok && lack.asked {
			v.fail("not on Kubernetes, where %s", lack.reason)
		}
	}
}
