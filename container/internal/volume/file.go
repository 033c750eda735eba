package volume

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// copyChunk is how much is copied between two looks at the context.
	copyChunk = 4 << 20
	// maxXattr is Linux's limit on an extended attribute, and on the list of their names.
	maxXattr = 64 << 10
)

// entry is a name in an open directory.
type entry struct {
	dir  int
	name string
}

func (e entry) open(flags int) (*os.File, error) {
	fd, err := unix.Openat(e.dir, e.name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	// Errors must not carry the names of a workspace's files into the log.
	return os.NewFile(uintptr(fd), "file"), nil
}

// path is short at any depth. It is for the calls that take no directory.
func (e entry) path() string {
	if e.dir == unix.AT_FDCWD {
		return e.name
	}
	return fmt.Sprintf("/proc/self/fd/%d/%s", e.dir, e.name)
}

// copyFile copies anything but a directory. It fails with EEXIST if the copy is there already.
func copyFile(ctx context.Context, from, to entry, stat *unix.Stat_t) (err error) {
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		err = copyRegular(ctx, from, to, stat.Size)
	case unix.S_IFLNK:
		err = copySymlink(from, to)
	default:
		err = unix.Mknodat(to.dir, to.name, stat.Mode&unix.S_IFMT|0o600, int(stat.Rdev))
	}
	if err != nil {
		return err
	}
	return copyMetadata(from, to, stat)
}

func copySymlink(from, to entry) error {
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(from.dir, from.name, target)
	if err != nil {
		return err
	}
	return unix.Symlinkat(string(target[:n]), to.dir, to.name)
}

// copyRegular leaves holes where the original has them.
func copyRegular(ctx context.Context, from, to entry, size int64) error {
	source, err := from.open(unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.open(unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL)
	if err != nil {
		return err
	}
	defer target.Close()
	for offset := int64(0); offset < size; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		offset, err = copyData(source, target, offset)
		if errors.Is(err, unix.ENXIO) { // the rest is a hole
			return target.Truncate(size)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyData copies a chunk of the first data from offset on, and returns where that ended.
func copyData(source, target *os.File, offset int64) (end int64, err error) {
	start, err := source.Seek(offset, unix.SEEK_DATA)
	if err != nil {
		return 0, err
	}
	hole, err := source.Seek(start, unix.SEEK_HOLE)
	if err != nil {
		return 0, err
	}
	for _, file := range []*os.File{source, target} {
		if _, err := file.Seek(start, io.SeekStart); err != nil {
			return 0, err
		}
	}
	n, err := io.CopyN(target, source, min(hole-start, copyChunk))
	return start + n, err
}

// copyMetadata sets the owner first, since that clears setuid bits and capabilities.
func copyMetadata(from, to entry, stat *unix.Stat_t) error {
	if err := unix.Fchownat(to.dir, to.name, int(stat.Uid), int(stat.Gid), unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	copyXattrs(from.path(), to.path())
	if stat.Mode&unix.S_IFMT != unix.S_IFLNK {
		if err := unix.Fchmodat(to.dir, to.name, stat.Mode&^unix.S_IFMT, 0); err != nil {
			return err
		}
	}
	return unix.UtimesNanoAt(to.dir, to.name, []unix.Timespec{stat.Atim, stat.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
}

// copyXattrs, like `cp -a`, leaves out the attributes that the other file system does not take.
func copyXattrs(from, to string) {
	if size, _ := unix.Llistxattr(from, nil); size <= 0 {
		return
	}
	buffer := make([]byte, maxXattr)
	size, err := unix.Llistxattr(from, buffer)
	if err != nil {
		return
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(string(buffer[:size]), "\x00"), "\x00") {
		if n, err := unix.Lgetxattr(from, name, buffer); err == nil {
			_ = unix.Lsetxattr(to, name, buffer[:n], 0)
		}
	}
}
