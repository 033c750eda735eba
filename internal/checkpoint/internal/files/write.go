package files

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/checkpoint/internal/snapshot"
)

// blockSize is the least that a file system leaves out as a hole.
const blockSize = 4 << 10

// create makes anything but a directory. fill gives a regular file its bytes; target is a link's.
func (t *Tree) create(dir int, name string, e snapshot.Entry, target []byte, fill func(fd int) error) error {
	fd := -1
	err := t.asUser(func() (err error) {
		switch e.Type() {
		case unix.S_IFLNK:
			return unix.Symlinkat(string(target), dir, name)
		case unix.S_IFIFO:
			return unix.Mknodat(dir, name, unix.S_IFIFO|0o600, 0)
		}
		fd, err = unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		return err
	})
	if err != nil {
		return err
	}
	if fd < 0 {
		return t.setMetadataAt(dir, name, e)
	}
	defer unix.Close(fd)
	if err := fill(fd); err != nil {
		return err
	}
	if err := unix.Fchmod(fd, e.Mode&^unix.S_IFMT); err != nil {
		return err
	}
	return unix.UtimesNanoAt(fd, "", timesOf(e), unix.AT_EMPTY_PATH)
}

func timesOf(e snapshot.Entry) []unix.Timespec {
	return []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.Timespec(e.Modified)}
}

func (t *Tree) setMetadataAt(dir int, name string, e snapshot.Entry) error {
	h, err := find(dir, name)
	if err != nil {
		return err
	}
	defer h.close()
	return t.setMetadata(h, e)
}

func (t *Tree) setMetadata(h *handle, e snapshot.Entry) error {
	if h.kind() != e.Type() {
		return errChanged
	}
	return t.asUser(func() error {
		if h.kind() != unix.S_IFLNK {
			if err := unix.Chmod(h.path(), e.Mode&^unix.S_IFMT); err != nil {
				return err
			}
		}
		h.unlocked = false
		return unix.UtimesNanoAt(h.fd, "", timesOf(e), unix.AT_EMPTY_PATH)
	})
}

// writeSparse leaves a hole for each block of zeros. The caller sets the file's size.
func writeSparse(fd int, offset int64, data []byte) error {
	for len(data) > 0 {
		length := 0
		for block := range slices.Chunk(data, blockSize) {
			if snapshot.IsZero(block) {
				break
			}
			length += len(block)
		}
		n := min(len(data), blockSize)
		if length > 0 {
			var err error
			n, err = unix.Pwrite(fd, data[:length], offset)
			if err != nil {
				return err
			}
		}
		offset, data = offset+int64(n), data[n:]
	}
	return nil
}

// link gives the file at a path another name, provided that it is as e has it.
func (t *Tree) link(path string, dir int, name string, e snapshot.Entry) error {
	h, err := find(int(t.Top.Fd()), "")
	if err != nil {
		return err
	}
	defer h.close()
	for step := range strings.SplitSeq(path, "/") {
		if err := t.allowReading(h); err != nil {
			return err
		}
		h, err = find(h.fd, step)
		if err != nil {
			return err
		}
		defer h.close()
		if h.kind() != unix.S_IFDIR {
			break
		}
	}
	if !h.matches(e) {
		return errChanged
	}
	return t.asUser(func() error { return unix.Linkat(unix.AT_FDCWD, h.path(), dir, name, unix.AT_SYMLINK_FOLLOW) })
}

// errChanged is for a file that someone has changed since it was looked at.
var errChanged = errors.New("a file has changed meanwhile")
