// Package cgroup lays out a container's control groups, on cgroup v2 and on
// hybrid hosts:
//
//	CONTAINER/             CPU limit; memory and process limits with room for the guest
//	  guest/               the guest (v2 only, where processes live in leaves)
//	  installer/           the package manager, while it runs
//	  sessions/            the workspace's memory and process limits
//	    ID/                one session, so that all of it can be killed (v2 tree)
//	      mark-*/          an agent's program within it, and its descendants
//
// The guest stands outside the sessions' limits, so no session can starve it.
package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/opencontainers/cgroups"
	v1 "github.com/opencontainers/cgroups/fs"
	"github.com/opencontainers/cgroups/fscommon"
	"golang.org/x/sys/unix"
)

const (
	mountPoint  = "/sys/fs/cgroup"
	sessionsDir = "sessions"
	// killTimeout bounds the wait for killed processes, which a stuck file system can hold.
	killTimeout = 30 * time.Second
)

// Prepare readies this group to hold containers, or says why it cannot.
func (t Tree) Prepare() error {
	if !cgroups.IsCgroup2UnifiedMode() && !cgroups.IsCgroup2HybridMode() {
		return errors.New("this host has no cgroup v2 tree; boot it with systemd.unified_cgroup_hierarchy=1")
	}
	// The library keeps the descriptor that its first read opens. That must not come from a passing mount namespace.
	_, _ = cgroups.ReadFile(Tree("").dir(""), "cgroup.controllers")
	// Its first Set on cgroup v1 fills a global without a lock, which two starts would race for. This one has nothing to write.
	nothing := &cgroups.Resources{SkipDevices: true}
	if manager, err := v1.NewManager(&cgroups.Cgroup{Resources: nothing}, map[string]string{}); err == nil {
		_ = manager.Set(nothing)
	}
	if cgroups.IsCgroup2UnifiedMode() {
		return t.vacate()
	}
	return nil
}

// Tree is the groups of one container, named by their path from each hierarchy's root.
type Tree string

// dir is the container's directory for a controller, or with "" in the v2 tree.
func (t Tree) dir(controller string) string {
	switch {
	case cgroups.IsCgroup2UnifiedMode():
		controller = ""
	case controller == "":
		controller = "unified"
	}
	return filepath.Join(mountPoint, controller, string(t))
}

// Installer names the groups of the container's package manager.
func (t Tree) Installer() Tree { return t + "/installer" }

func (t Tree) sessions(controller string) string {
	return filepath.Join(t.dir(controller), sessionsDir)
}

// Divide makes the sessions' group below a container that runc has started, and
// sets its limits. rootUID is the guest's host uid. On a hybrid host it returns
// the "tasks" files that the guest's forking thread must write itself into.
func (t Tree) Divide(guestPID, rootUID int, memory, pids int64) (tasks []int, err error) {
	if err := os.Mkdir(t.sessions(""), 0o755); err != nil {
		return nil, err
	}
	// Placing a child needs write access to the closest group that holds both it and the parent.
	if err := os.Chown(filepath.Join(t.dir(""), "cgroup.procs"), rootUID, rootUID); err != nil {
		return nil, err
	}
	if cgroups.IsCgroup2UnifiedMode() {
		return nil, t.divideV2(guestPID, memory, pids)
	}
	if err := t.divideV1(memory, pids); err != nil {
		return nil, err
	}
	for _, controller := range []string{"memory", "pids"} {
		fd, err := unix.Open(filepath.Join(t.sessions(controller), "tasks"), unix.O_WRONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return tasks, fmt.Errorf("open the %s cgroup: %w", controller, err)
		}
		tasks = append(tasks, fd)
	}
	return tasks, nil
}

func (t Tree) divideV2(guestPID int, memory, pids int64) error {
	guest := filepath.Join(t.dir(""), "guest")
	if err := os.Mkdir(guest, 0o755); err != nil {
		return err
	}
	return errors.Join(
		write(guest, "cgroup.procs", int64(guestPID)),
		cgroups.WriteFile(t.dir(""), "cgroup.subtree_control", "+memory +pids"),
		write(t.sessions(""), "memory.max", memory),
		ifPresent(write(t.sessions(""), "memory.swap.max", 0)),
		write(t.sessions(""), "pids.max", pids),
	)
}

func (t Tree) divideV1(memory, pids int64) error {
	return errors.Join(
		os.Mkdir(t.sessions("memory"), 0o755),
		os.Mkdir(t.sessions("pids"), 0o755),
		write(t.sessions("memory"), "memory.limit_in_bytes", memory),
		ifPresent(write(t.sessions("memory"), "memory.memsw.limit_in_bytes", memory)),
		write(t.sessions("memory"), "memory.swappiness", 0),
		write(t.sessions("pids"), "pids.max", pids+1), // one more for the forking thread
	)
}

func write(dir, file string, value int64) error {
	return cgroups.WriteFile(dir, file, strconv.FormatInt(value, 10))
}

// ifPresent passes over a file that is not there, such as a swap limit on a kernel without swap.
func ifPresent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Tasks counts the processes and threads of all sessions.
func (t Tree) Tasks() int64 {
	n, _ := fscommon.GetCgroupParamInt(t.sessions("pids"), "pids.current")
	return n
}

// Kill ends every process in the container and waits for them.
func (t Tree) Kill() error {
	if _, err := os.Stat(t.dir("")); err != nil {
		return ifPresent(err)
	}
	return kill(t.dir(""))
}

// Remove deletes the groups, which must be empty, from every hierarchy.
func (t Tree) Remove() error {
	hierarchies := []string{""}
	if !cgroups.IsCgroup2UnifiedMode() {
		entries, err := os.ReadDir(mountPoint)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if entry.IsDir() {
				hierarchies = append(hierarchies, entry.Name())
			}
		}
	}
	var errs []error
	for _, hierarchy := range hierarchies {
		errs = append(errs, cgroups.RemovePath(t.dir(hierarchy)))
	}
	return errors.Join(errs...)
}

func kill(dir string) error {
	if err := write(dir, "cgroup.kill", 1); err != nil {
		return err
	}
	deadline := time.Now().Add(killTimeout)
	for pause := 100 * time.Microsecond; time.Now().Before(deadline); pause = min(2*pause, 20*time.Millisecond) {
		populated, err := fscommon.GetValueByKey(dir, "cgroup.events", "populated")
		if populated == 0 && (err == nil || errors.Is(err, unix.ENODEV) || errors.Is(err, fs.ErrNotExist)) {
			return nil
		}
		time.Sleep(pause)
	}
	return fmt.Errorf("processes are still there %s after SIGKILL", killTimeout)
}
