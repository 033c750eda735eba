package container

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/execnotify"
)

// guestFile names the guest's process for later daemons. Its start time tells it from a successor with the same ID.
const guestFile = "guest.pid"

func (c *Container) noteGuest(pid int) error {
	process, err := execnotify.ReadProcess(pid)
	if err != nil {
		return err
	}
	return os.WriteFile(c.path(guestFile), fmt.Appendln(nil, pid, process.Started), 0o600)
}

// openGuest opens a file in the /proc directory of a container's guest.
func (r *Runtime) openGuest(name, file string, flags int) (*os.File, error) {
	data, err := os.ReadFile(filepath.Join(r.dir(name), guestFile))
	if err != nil {
		return nil, err
	}
	var noted execnotify.Process
	if _, err := fmt.Sscan(string(data), &noted.ID, &noted.Started); err != nil {
		return nil, err
	}
	opened, err := os.OpenFile(fmt.Sprintf("/proc/%d/%s", noted.ID, file), flags, 0)
	if err != nil {
		return nil, err
	}
	if now, err := execnotify.ReadProcess(noted.ID); err != nil || now.Started != noted.Started {
		opened.Close()
		return nil, ErrStopped
	}
	return opened, nil
}

// killGuest ends a container without the help of a cgroup: the kernel ends a PID namespace with its first process.
func (r *Runtime) killGuest(name string) error {
	dir, err := r.openGuest(name, "", os.O_RDONLY)
	if err != nil {
		return nil //nolint:nilerr // it has ended, or never began
	}
	defer dir.Close()
	if err := unix.PidfdSendSignal(int(dir.Fd()), unix.SIGKILL, nil, 0); err != nil && !errors.Is(err, unix.ESRCH) {
		return err
	}
	for deadline := time.Now().Add(guestTimeout); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if hasEnded(dir) {
			return nil
		}
	}
	return fmt.Errorf("processes are still there %s after SIGKILL", guestTimeout)
}

// hasEnded reports whether a process is gone, or is a zombie whose other threads are.
func hasEnded(dir *os.File) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/self/fd/%d/status", dir.Fd()))
	return err != nil || strings.Contains(string(status), "\nState:\tZ") && strings.Contains(string(status), "\nThreads:\t1\n")
}

func (c *Container) pidNamespace() (inode uint64, err error) {
	namespace, err := c.runtime.openGuest(c.name, "ns/pid", unix.O_PATH)
	if err != nil {
		return 0, err
	}
	defer namespace.Close()
	var stat unix.Stat_t
	err = unix.Fstat(int(namespace.Fd()), &stat)
	return stat.Ino, err
}
