package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/opencontainers/cgroups"
	"golang.org/x/sys/unix"
)

const (
	// ownLeaf takes the processes of a group that is to hand controllers down, since such a group can hold none itself.
	ownLeaf = "berth-daemon"
	// vacateTries is for processes that are born while the others are moved.
	vacateTries = 10
)

// vacate is for a daemon in a container on cgroup v2. Its top is then
// an ordinary group with the container's processes in it. The host's real top has no cgroup.type.
func (t Tree) vacate() (err error) {
	top := t.dir("")
	if _, err := os.Stat(filepath.Join(top, "cgroup.type")); err != nil {
		return ifPresent(err)
	}
	for range vacateTries {
		if err = handDown(top); !errors.Is(err, unix.EBUSY) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("berth runs in a container, and cannot make cgroups there (%w); start that container with --privileged", err)
	}
	return nil
}

func handDown(top string) error {
	members, err := cgroups.GetPids(top)
	if err != nil {
		return err
	}
	leaf := filepath.Join(top, ownLeaf)
	for _, member := range members {
		if err := os.MkdirAll(leaf, 0o755); err != nil {
			return err
		}
		_ = write(leaf, "cgroup.procs", int64(member)) // it has ended, or the write below fails
	}
	controllers, err := cgroups.ReadFile(top, "cgroup.controllers")
	for controller := range strings.FieldsSeq(controllers) {
		if controller == "memory" || controller == "pids" { // runc asks for the others, and does without
			err = errors.Join(err, cgroups.WriteFile(top, "cgroup.subtree_control", "+"+controller))
		}
	}
	return err
}
