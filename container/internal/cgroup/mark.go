package cgroup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A mark is a group within a session's. Every descendant of a marked process is
// born in it, however it detaches, and it outlasts the daemon.

// Marks returns the marks on a thread of the session, outermost first.
func (s Session) Marks(thread int) ([]string, error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", thread))
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(data)) {
		if _, below, ok := strings.Cut(line, "/"+sessionsDir+"/"+filepath.Base(string(s))); ok && strings.HasPrefix(line, "0::") {
			return strings.FieldsFunc(below, func(r rune) bool { return r == '/' || r == '\n' }), nil
		}
	}
	return nil, fmt.Errorf("thread %d is not in its session's cgroup", thread)
}

// Mark gives a process these marks: those that it has, and one more.
func (s Session) Mark(process int, marks []string) error {
	s.prune()
	dir := filepath.Join(string(s), filepath.Join(marks...))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return write(dir, "cgroup.procs", int64(process))
}

// Marked reports whether any mark may exist.
func (s Session) Marked() bool {
	entries, err := os.ReadDir(string(s))
	return ifPresent(err) != nil || slices.ContainsFunc(entries, os.DirEntry.IsDir)
}

func (s Session) children() (groups []Session) {
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		if entry.IsDir() {
			groups = append(groups, Session(filepath.Join(string(s), entry.Name())))
		}
	}
	return groups
}

// prune removes the marks that no process has any more.
func (s Session) prune() {
	for _, child := range s.children() {
		child.prune()
		_ = unix.Rmdir(string(child))
	}
}
