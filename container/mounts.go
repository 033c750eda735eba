package container

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/opencontainers/runc/libcontainer/configs"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/mountns"
	"github.com/berth-ssh/berth/container/internal/wire"
	"github.com/berth-ssh/berth/internal/names"
)

// Mount brings a directory of the host into a container. What its owner has there appears as the user's.
type Mount struct {
	// Host and At are clean, absolute paths. Neither may pass through a link, which a container could have planted.
	Host, At string
	ReadOnly bool
}

// MountPoints are the places of the Spec's mounts. The caller must not change the list.
func (c *Container) MountPoints() []string { return c.record.MountPoints }

func mountError(at, format string, args ...any) error {
	return &SpecError{"its mount at " + at + " " + fmt.Sprintf(format, args...) + "; an operator must check `mounts`"}
}

// openDirectory follows no link at any step.
func openDirectory(from int, path string, resolve uint64) (*os.File, error) {
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS | resolve}
	fd, err := unix.Openat2(from, path, how)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

// layMounts adds the host's directories, each after those that it lies within.
func (c *Container) layMounts(spec Spec, l *layout) error {
	l.expected = map[string]fileID{}
	for i, m := range slices.SortedFunc(slices.Values(spec.Mounts), func(a, b Mount) int { return strings.Compare(a.At, b.At) }) {
		if names.Within(m.Host, c.runtime.root) || names.Within(c.runtime.root, m.Host) {
			return mountError(m.At, "would show the sockets of berth's containers")
		}
		source, id, err := stageMount(m, c.path(fmt.Sprint("mount", i)), spec.FirstID+UserID)
		if err != nil {
			return err
		}
		nested := slices.ContainsFunc(c.record.MountPoints, func(outer string) bool { return names.Within(m.At, outer) })
		if below, ok := strings.CutPrefix(m.At, wire.Home+"/"); ok && !nested {
			if err := makeMountPoint(l.home, below, c.hostID(UserID)); err != nil {
				return fmt.Errorf("make a mount point: %w", err)
			}
		}
		bind := &configs.Mount{Device: "bind", Source: source, Destination: m.At, Flags: unix.MS_BIND | plain}
		if m.ReadOnly {
			bind.Flags |= unix.MS_RDONLY
		}
		l.mounts, l.expected[m.At] = append(l.mounts, bind), id
		c.record.MountPoints = append(c.record.MountPoints, m.At)
	}
	return nil
}

// stageMount returns the path to bind, and what must be found there.
func stageMount(m Mount, staged string, user int) (source string, id fileID, err error) {
	dir, err := openDirectory(unix.AT_FDCWD, m.Host, 0)
	if errors.Is(err, unix.ELOOP) {
		return "", id, mountError(m.At, "has a link in its host path, and berth follows none")
	} else if err != nil {
		return "", id, mountError(m.At, "cannot be opened on the host: %v", err)
	}
	defer dir.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(dir.Fd()), &stat); err != nil {
		return "", id, err
	}
	if id = (fileID{stat.Dev, stat.Ino}); rootless() {
		return m.Host, id, nil
	}
	err = mountns.Mapped(dir, staged, mountns.IDs{DiskUID: int(stat.Uid), DiskGID: int(stat.Gid), Host: user, Count: 1})
	if errors.Is(err, unix.EINVAL) {
		err = mountError(m.At, "is on a file system that has no idmapped mounts")
	}
	return staged, id, err
}

// makeMountPoint works in the home of a container that is not running. A link or
// file in the way is renamed: to refuse would keep out those who could remove it.
func makeMountPoint(home, below string, owner int) error {
	dir, err := os.OpenFile(home, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer func() { dir.Close() }()
	for name := range strings.SplitSeq(below, "/") {
		parent := int(dir.Fd())
		next, err := openDirectory(parent, name, 0)
		if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR) {
			if err := unix.Renameat(parent, name, parent, name+".moved-"+rand.Text()[:6]); err != nil {
				return err
			}
		}
		if err != nil {
			if err := unix.Mkdirat(parent, name, 0o755); err != nil {
				return err
			}
			if err := errors.Join(unix.Fchmodat(parent, name, 0o755, 0), unix.Fchownat(parent, name, owner, owner, unix.AT_SYMLINK_NOFOLLOW)); err != nil {
				return err
			}
			if next, err = openDirectory(parent, name, 0); err != nil {
				return err
			}
		}
		dir.Close()
		dir = next
	}
	return nil
}

// verifyMounts looks at the result before any session does. runc follows links, and a
// host directory can be shared with a container that is running and changes them.
func (c *Container) verifyMounts(expected map[string]fileID) error {
	if len(expected) == 0 {
		return nil
	}
	root, err := c.runtime.openGuest(c.name, "root", unix.O_PATH)
	if err != nil {
		return err
	}
	defer root.Close()
	for at, id := range expected {
		var stat unix.Stat_t
		dir, err := openDirectory(int(root.Fd()), at, unix.RESOLVE_IN_ROOT)
		if err == nil {
			err = unix.Fstat(int(dir.Fd()), &stat)
			dir.Close()
		}
		if err != nil || id != (fileID{stat.Dev, stat.Ino}) {
			return mountError(at, "passes through a link, and berth follows none")
		}
	}
	return nil
}
