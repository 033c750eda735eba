// Package files reads and writes a workspace's files while its programs may be changing them. It goes from descriptor
// to descriptor and follows no link. It reads only what the workspace's user could, and writes with that user's rights.
//
// No error has a file's name, since errors go into the daemon's log.
package files

import (
	"errors"
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/snapshot"
)

// A walk holds a descriptor and a path for each level. What lies deeper is not covered.
const (
	maxDepth = 4096
	maxPath  = 64 << 10
)

// Tree is a directory with all below it, as far as that is on one mount or on one of Mounts.
type Tree struct {
	Top *os.File
	// Owner is the uid and gid of the workspace's user, as this process sees them. It is -1 if they are this process's own.
	Owner int
	// Mounts has an ID, which is not zero, for each mounted directory that is covered.
	Mounts map[Inode]uint64
	// Mapped returns the paths that running programs can write through memory. It may be nil.
	Mapped func() []string
}

// Inode identifies a file.
type Inode struct{ Device, Number uint64 }

// status is what statx says of a file.
type status struct{ unix.Statx_t }

// statusOf describes dir itself if name is "".
func statusOf(dir int, name string) (s status, err error) {
	err = unix.Statx(dir, name, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH|unix.AT_NO_AUTOMOUNT, unix.STATX_BASIC_STATS, &s.Statx_t)
	return s, err
}

func (s *status) kind() uint32 { return uint32(s.Mode) & unix.S_IFMT }
func (s *status) inode() Inode { return Inode{unix.Mkdev(s.Dev_major, s.Dev_minor), s.Ino} }

// isKept is false for sockets and devices, which mean nothing without what is behind them.
func (s *status) isKept() bool {
	kind := s.kind()
	return kind == unix.S_IFREG || kind == unix.S_IFDIR || kind == unix.S_IFLNK || kind == unix.S_IFIFO
}

// entry has no content yet.
func (s *status) entry() snapshot.Entry {
	e := snapshot.Entry{Mode: uint32(s.Mode), Modified: snapshot.Time{Sec: s.Mtime.Sec, Nsec: int64(s.Mtime.Nsec)}}
	if s.kind() == unix.S_IFREG || s.kind() == unix.S_IFLNK {
		e.Size = int64(s.Size)
	}
	return e
}

// matches reports whether a file that is no directory still is as an entry has it.
func (s *status) matches(e snapshot.Entry) bool {
	now := s.entry()
	now.Content = e.Content
	return now.SameFile(e)
}

// handle is a file that has been found, and cannot be swapped for another. Close it.
type handle struct {
	fd int
	status
	// unlocked is set while it has a mode that is not its own.
	unlocked bool
}

// find returns dir itself if name is "".
func find(dir int, name string) (h *handle, err error) {
	h = new(handle)
	if name == "" {
		h.fd, err = unix.FcntlInt(uintptr(dir), unix.F_DUPFD_CLOEXEC, 0)
	} else {
		h.fd, err = unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return nil, err
	}
	h.status, err = statusOf(h.fd, "")
	if err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

func (h *handle) path() string { return "/proc/self/fd/" + strconv.Itoa(h.fd) }

func (h *handle) close() {
	if h.unlocked {
		_ = unix.Chmod(h.path(), uint32(h.Mode)&^unix.S_IFMT) // it worked a moment ago
	}
	unix.Close(h.fd)
}

// unlock gives the owner these rights until the handle is closed. If that fails, so does what needs them.
func (t *Tree) unlock(h *handle, rights uint16) {
	if h.Mode&rights != rights {
		err := t.asUser(func() error { return unix.Chmod(h.path(), uint32(h.Mode|rights)&^unix.S_IFMT) })
		h.unlocked = h.unlocked || err == nil
	}
}

// allowReading fails with EACCES for a file that the user has no way to read. Root needs no unlocking.
func (t *Tree) allowReading(h *handle) error {
	others := uint16(unix.S_IROTH)
	if h.kind() == unix.S_IFDIR {
		others |= unix.S_IXOTH
	}
	switch {
	case t.Owner < 0:
		t.unlock(h, others<<6)
	case int(h.Uid) != t.Owner && h.Mode&others != others:
		return unix.EACCES
	}
	return nil
}

// open opens a regular file or a directory for reading. It does not wait for a program that holds a lease on it.
func (h *handle) open() (int, error) {
	return unix.Open(h.path(), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
}

func (h *handle) names() ([]string, error) {
	fd, err := unix.Open(h.path(), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	dir := os.NewFile(uintptr(fd), "directory")
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if errors.Is(err, unix.ENOENT) { // it was removed just now
		return nil, nil
	}
	return names, err
}

func (h *handle) target() ([]byte, error) {
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(h.fd, "", target)
	return target[:max(n, 0)], err
}

// mountOf returns the ID of the covered mount at a directory, or whether it is one that is not covered. The top is no such mount.
func (t *Tree) mountOf(h *handle, path string) (id uint64, uncovered bool) {
	if h.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
		return 0, false
	}
	id = t.Mounts[h.inode()]
	return id, id == 0 && path != ""
}

// asUser calls f with the user's rights on files, and none of root's. What it makes belongs to the user.
func (t *Tree) asUser(f func() error) error {
	if t.Owner < 0 {
		return f()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	gid, _ := unix.SetfsgidRetGid(t.Owner) // neither call reports a failure, and root cannot have one
	uid, _ := unix.SetfsuidRetUid(t.Owner)
	err := f()
	_, _ = unix.SetfsuidRetUid(uid)
	_, _ = unix.SetfsgidRetGid(gid)
	return err
}
