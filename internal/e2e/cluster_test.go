package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// cluster is the directory of .ci/cluster. With it, every test's workspaces are pods, in the chart's namespace and with the chart's Role.
var cluster = os.Getenv("BERTH_TEST_CLUSTER")

const clusterImage = "test.invalid/berth:1"

// skipIfLocalOnly skips what testdata/local_only.txt lists, on a cluster.
func skipIfLocalOnly(t testing.TB) {
	t.Helper()
	if cluster == "" {
		return
	}
	reason := ""
	for line := range strings.Lines(readFile(t, "testdata/local_only.txt")) {
		line = strings.TrimSpace(line)
		if text, ok := strings.CutPrefix(line, "# "); ok {
			reason = text
		} else if matches, _ := path.Match(line, t.Name()); matches {
			t.Skip(reason)
		}
	}
}

// skipIfNotInPods ends a test whose configuration the daemon has refused for that reason.
func (s *server) skipIfNotInPods() {
	s.t.Helper()
	if _, reason, refused := strings.Cut(s.log(), "not on Kubernetes, where "); refused {
		s.t.Skip(reason)
	}
}

func kubectl(t testing.TB, args ...string) result {
	t.Helper()
	return run(t, exec.Command("kubectl", args...))
}

func (s *server) podLabel() string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(s.dir))) }

// withBackend puts the text of a configuration on the cluster, if there is one. The team's lines keep their numbers.
func (s *server) withBackend(config string) string {
	if !s.onCluster {
		return config
	}
	return fmt.Sprintf("backend = \"kubernetes\"\n%s\n[kubernetes]\nimage = %q\naccount_dir = %q\nlabels = { test = %q }\n%s",
		strings.TrimPrefix(config, "\n"), clusterImage, filepath.Join(cluster, "account"), s.podLabel(), s.kubernetes)
}

func clusterEnv() (env []string) {
	for _, name := range []string{"KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"} {
		if cluster != "" {
			env = append(env, name+"="+os.Getenv(name))
		}
	}
	return env
}

// pods names those of this server's that nobody has deleted.
func (s *server) pods() []string {
	s.t.Helper()
	const living = `{{range .items}}{{if not .metadata.deletionTimestamp}}{{.metadata.name}} {{end}}{{end}}`
	return strings.Fields(kubectl(s.t, "--namespace=berth", "get", "pods", "--selector=test="+s.podLabel(), "--output=go-template="+living).ok())
}

// placed is the name of a workspace's pod and claim, and the pod's UID and address. They are empty if there is no such workspace.
func (s *server) placed(workspace string) (record struct{ Object, Pod, Address string }) {
	text, _ := os.ReadFile(filepath.Join(s.state, "workspaces", workspace, "pod.json"))
	_ = json.Unmarshal(text, &record)
	return record
}

// processesInPod finds the guest of shop, or else the processes of its sessions. A pod has one uid, so their PID namespace tells.
func (s *server) processesInPod(guest bool) (pids []int) {
	// The host, the cluster, the node, the pod and the sandbox each have a PID for it.
	inSandbox := regexp.MustCompile(`\nNSpid:\t(\d+)(?:\t\d+){3}\t(\d+)\n`)
	pod := s.placed("shop").Pod
	paths, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range paths {
		status, _ := os.ReadFile(path + "/status")
		groups, _ := os.ReadFile(path + "/cgroup")
		ids := inSandbox.FindStringSubmatch(string(status))
		if ids != nil && guest == (ids[2] == "1") && !strings.Contains(string(status), "\nState:\tZ") && strings.Contains(string(groups), "/pod"+pod+"/") {
			pid, _ := strconv.Atoi(ids[1])
			pids = append(pids, pid)
		}
	}
	return pids
}

// storage is the directory that has a workspace's home and its checkpoints.
func (s *server) storage(workspace string) string {
	if s.onCluster {
		return filepath.Join(cluster, "volumes", "berth", s.placed(workspace).Object, "state", "workspaces", workspace)
	}
	return filepath.Join(s.state, "workspaces", workspace)
}
