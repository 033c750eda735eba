package cgroup

import (
	"os"
	"slices"

	"github.com/opencontainers/cgroups"
)

// ExpectMove makes a move between groups quick, if it follows within some milliseconds.
//
// The first move after a pause waits for an RCU grace period, about 10 ms, unless the host mounts cgroups
// with favordynmods. ExpectMove takes that wait on itself, by moving this process to where it already is.
// It is of use only beside other work. If it fails, the real move waits instead.
func ExpectMove() {
	groups, err := cgroups.ParseCgroupFile("/proc/self/cgroup")
	if err != nil {
		return
	}
	own := Tree(groups[""]).dir("")
	// In a cgroup namespace that kept the host's mount, the path names another group.
	if members, _ := cgroups.GetPids(own); slices.Contains(members, os.Getpid()) {
		_ = write(own, "cgroup.procs", int64(os.Getpid()))
	}
}
