package cgroup

import (
	"os"
	"path"
	"strings"

	"github.com/opencontainers/cgroups"
	"golang.org/x/sys/unix"
)

// hostPIDNamespace is the inode of the first PID namespace: PROC_PID_INIT_INO.
const hostPIDNamespace = 0xeffffffc

// Own returns the group of the container that this process runs in, or "" on a host. It is "" too where the container sees
// its own group as the top. A privileged one sees the host's, and what it made there would lie outside its limits.
func Own() Tree {
	process := "/proc/1/cgroup" // which is the same for the next daemon, however that is started
	var namespace unix.Stat_t
	if unix.Stat("/proc/self/ns/pid", &namespace) != nil || namespace.Ino == hostPIDNamespace {
		if os.Getenv("KUBERNETES_SERVICE_HOST") == "" && !exists("/.dockerenv") && !exists("/run/.containerenv") {
			return ""
		}
		process = "/proc/self/cgroup"
	}
	groups, _ := cgroups.ParseCgroupFile(process)
	group, hybrid := groups["memory"]
	if !hybrid {
		group = groups[""]
	}
	// Where the container has a group for its processes, the limits are on the one above.
	if leaf := path.Base(group); leaf == ownLeaf || leaf == "init.scope" {
		group = path.Dir(group)
	}
	if !exists(Tree(group).dir("memory")) || !exists(Tree(group).dir("pids")) {
		return ""
	}
	return Tree(strings.TrimSuffix(group, "/"))
}

// Exists reports whether the groups have been made.
func (t Tree) Exists() bool { return exists(t.dir("")) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
