package cgroup

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/cgroups"
	"golang.org/x/sys/unix"
)

// Delegated returns the highest group around this process that its user controls, if that
// can limit memory and processes. The highest is the same for the next daemon, wherever that starts.
func Delegated() (top Tree, ok bool) {
	if !cgroups.IsCgroup2UnifiedMode() {
		return "", false
	}
	groups, err := cgroups.ParseCgroupFile("/proc/self/cgroup")
	if err != nil {
		return "", false
	}
	own := groups[""]
	for group := own; strings.HasPrefix(group, "/") && Tree(group).writable(); group = path.Dir(group) {
		top = Tree(group)
		if group == "/" {
			break
		}
	}
	if top == "" || !top.Has("memory") || !top.Has("pids") {
		return "", false
	}
	if top == Tree(own) {
		leaf := path.Join(top.dir(""), ownLeaf)
		_ = os.Mkdir(leaf, 0o755)
		_ = write(leaf, "cgroup.procs", int64(os.Getpid()))
	}
	if cgroups.WriteFile(top.dir(""), "cgroup.subtree_control", "+memory +pids") != nil {
		return "", false
	}
	return Tree(strings.TrimSuffix(string(top), "/")), true
}

func (t Tree) writable() bool {
	return unix.Access(t.dir(""), unix.W_OK) == nil && unix.Access(path.Join(t.dir(""), "cgroup.procs"), unix.W_OK) == nil
}

// Has reports whether groups below this one can use a controller.
func (t Tree) Has(controller string) bool {
	if !cgroups.IsCgroup2UnifiedMode() {
		_, err := os.Stat(path.Join(t.dir(controller), "tasks"))
		return err == nil
	}
	list, _ := cgroups.ReadFile(t.dir(""), "cgroup.controllers")
	return slices.Contains(strings.Fields(list), controller)
}
