// Package rlimitgroup tells sessions apart where there are no cgroups. Each process carries a
// number in its soft RLIMIT_LOCKS, which Linux inherits across fork, exec and setsid, and
// otherwise ignores. A process can change its own, so this holds against accidents only.
package rlimitgroup

import (
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	killTimeout = 30 * time.Second
	// maxMarks is how many lists of marks a session collects before the unused ones are removed.
	maxMarks = 256
)

// Session is the processes of one session. The high half of their number names
// the session, and the low half a file in Dir that lists their marks.
type Session struct {
	// Dir is the session's own, and need not exist.
	Dir string
	// Namespace is the inode of the container's PID namespace. No process outside it is touched.
	Namespace uint64
	// Guest is the host's ID of the process that starts sessions, and wears each one's number for that moment.
	Guest int
}

// Number is what the session's first process must start with.
func (s Session) Number() uint64 { return uint64(crc32.ChecksumIEEE([]byte(s.Dir))>>2|1<<30) << 32 }

// member returns the low half of a process's number, if it belongs to the session.
func (s Session) member(id int) (marks uint32, ok bool) {
	var limit unix.Rlimit
	var namespace unix.Stat_t
	ok = id != s.Guest && unix.Prlimit(id, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur>>32 == s.Number()>>32 &&
		unix.Stat(fmt.Sprintf("/proc/%d/ns/pid", id), &namespace) == nil && namespace.Ino == s.Namespace
	return uint32(limit.Cur), ok
}

// members returns each process with the low half of its number.
func (s Session) members() map[int]uint32 {
	found := map[int]uint32{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			if marks, ok := s.member(id); ok {
				found[id] = marks
			}
		}
	}
	return found
}

// Kill ends the session's processes, and waits for them.
func (s Session) Kill() error {
	// One empty pass could have missed a child whose parent ended meanwhile.
	for deadline, empty := time.Now().Add(killTimeout), 0; empty < 2; {
		members := s.members()
		if len(members) == 0 {
			empty++
			continue
		}
		empty = 0
		if time.Now().After(deadline) {
			return fmt.Errorf("processes are still there %s after SIGKILL", killTimeout)
		}
		for id := range members {
			if process, err := unix.PidfdOpen(id, 0); err == nil {
				if _, ok := s.member(id); ok { // so the ID had not passed to another
					_ = unix.PidfdSendSignal(process, unix.SIGKILL, nil, 0)
				}
				unix.Close(process)
			}
		}
		time.Sleep(time.Millisecond)
	}
	return nil
}

// Remove forgets the marks. The caller must know that no process is left.
func (s Session) Remove() bool { return os.RemoveAll(s.Dir) == nil }

// Tasks counts the session's processes.
func (s Session) Tasks() int { return len(s.members()) }

// Members lists the session's processes.
func (s Session) Members() []int { return slices.Collect(maps.Keys(s.members())) }

func (s Session) file(marks uint32) string { return filepath.Join(s.Dir, fmt.Sprint(marks)) }

// Marks returns the marks on a thread of the session, outermost first.
func (s Session) Marks(thread int) ([]string, error) {
	marks, ok := s.member(thread)
	if !ok {
		return nil, errors.New("the process has changed its limit on file locks")
	}
	if marks == 0 {
		return nil, nil
	}
	data, err := os.ReadFile(s.file(marks))
	return strings.Fields(string(data)), err
}

// Mark gives a process these marks, which hold no spaces.
func (s Session) Mark(process int, marks []string) error {
	s.prune()
	list := []byte(strings.Join(marks, " "))
	low := crc32.ChecksumIEEE(list) | 1
	if err := errors.Join(os.MkdirAll(s.Dir, 0o700), os.WriteFile(s.file(low), list, 0o600)); err != nil {
		return err
	}
	return unix.Prlimit(process, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: s.Number() | uint64(low), Max: unix.RLIM_INFINITY}, nil)
}

// Marked reports whether any mark exists.
func (s Session) Marked() bool {
	_, err := os.Stat(s.Dir)
	return err == nil
}

func (s Session) prune() {
	entries, _ := os.ReadDir(s.Dir)
	if len(entries) < maxMarks {
		return
	}
	var used []string
	for _, marks := range s.members() {
		used = append(used, s.file(marks))
	}
	for _, entry := range entries {
		if file := filepath.Join(s.Dir, entry.Name()); !slices.Contains(used, file) {
			_ = os.Remove(file)
		}
	}
}
