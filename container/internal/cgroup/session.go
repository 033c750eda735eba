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

// Session is the directory of one session's group.
type Session string

// Session names the group of a session, which need not exist.
func (t Tree) Session(id string) Session {
	return Session(filepath.Join(t.sessions(""), id))
}

// SessionIDs lists the groups that exist.
func (t Tree) SessionIDs() ([]string, error) {
	entries, err := os.ReadDir(t.sessions(""))
	var ids []string
	for _, entry := range entries {
		if entry.IsDir() {
			ids = append(ids, entry.Name())
		}
	}
	return ids, err
}

// Create makes the group and returns a descriptor with which the guest, whose
// host uid is rootUID, can start a process in it.
func (s Session) Create(rootUID int) (fd int, err error) {
	if err := os.Mkdir(string(s), 0o755); err != nil {
		return -1, err
	}
	if fd, err = unix.Open(string(s), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != nil {
		s.Remove()
		return -1, fmt.Errorf("open the session's cgroup: %w", err)
	}
	if err = unix.Faccessat(fd, "cgroup.kill", unix.F_OK, 0); err != nil {
		err = fmt.Errorf("this kernel has no cgroup.kill; berth needs Linux 5.14 or later: %w", err)
	} else {
		err = unix.Fchownat(fd, "cgroup.procs", rootUID, rootUID, 0)
	}
	if err != nil {
		unix.Close(fd)
		s.Remove()
		return -1, err
	}
	return fd, nil
}

// Kill ends every process in the group, however it detached, and waits for them.
func (s Session) Kill() error {
	err := kill(string(s))
	if errors.Is(err, unix.ENODEV) {
		return nil // removed meanwhile, so it was empty
	}
	return ifPresent(err)
}

// Remove deletes the group if it is empty, and reports whether it is gone.
func (s Session) Remove() bool {
	if ifPresent(unix.Rmdir(string(s))) == nil {
		return true
	}
	s.prune()
	return ifPresent(unix.Rmdir(string(s))) == nil
}

// Tasks counts the group's processes and threads.
func (s Session) Tasks() int {
	threads, _ := cgroups.ReadFile(string(s), "cgroup.threads")
	n := strings.Count(threads, "\n")
	for _, child := range s.children() {
		n += child.Tasks()
	}
	return n
}
