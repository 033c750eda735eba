// Package mountns makes the mounts that a container starts from. They exist only in a mount
// namespace of one thread, and then in the container's, so even a killed daemon leaves none behind.
package mountns

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Run calls f in a new mount namespace. A process that f starts inherits it; a goroutine does not.
func Run(f func() error) error {
	return onOwnThread(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return os.NewSyscallError("make a mount namespace", err)
		}
		if err := unix.Mount("", "/", "", unix.MS_PRIVATE|unix.MS_REC, ""); err != nil {
			return os.NewSyscallError("make mounts private", err)
		}
		return f()
	})
}

// onOwnThread calls f on a thread that ends with it. Package container sees to it that this is never the main one, which cannot end.
func onOwnThread(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		result <- f()
	}()
	return <-result
}

// Path names an open file for a call that takes no descriptor.
func Path(file *os.File) string { return fmt.Sprint("/proc/self/fd/", file.Fd()) }

// Attach mounts a detached tree at a new directory.
func Attach(tree *os.File, at string) error {
	if err := os.Mkdir(at, 0o700); err != nil && !os.IsExist(err) {
		return err
	}
	return os.NewSyscallError("move_mount", unix.MoveMount(int(tree.Fd()), "", unix.AT_FDCWD, at, unix.MOVE_MOUNT_F_EMPTY_PATH))
}

// Tmpfs mounts an empty file system in memory at a new directory, which all may pass through.
func Tmpfs(at string) error {
	if err := os.Mkdir(at, 0o700); err != nil {
		return err
	}
	return os.NewSyscallError("mount a tmpfs", unix.Mount("tmpfs", at, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=711"))
}

// ReadOnly are the attributes of a mount whose files can only be read and run.
const ReadOnly = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV

// BindReadOnly shows source, and every mount below it, at an existing place. It follows links in both paths.
func BindReadOnly(source, at string) error {
	if err := unix.Mount(source, at, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return &os.PathError{Op: "bind", Path: source, Err: err}
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, at, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: ReadOnly}); err != nil {
		return &os.PathError{Op: "make read-only", Path: source, Err: err}
	}
	return nil
}

// Executable mounts dir at a new directory, where its programs can be run.
func Executable(dir, at string) error {
	file, err := os.OpenFile(dir, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	tree, err := clone(file, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_NOEXEC})
	if err != nil {
		return err
	}
	defer tree.Close()
	return Attach(tree, at)
}

// clone returns a detached copy of the one mount at dir, with changed attributes.
func clone(dir *os.File, attr *unix.MountAttr) (*os.File, error) {
	fd, err := unix.OpenTree(int(dir.Fd()), "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH)
	if err != nil {
		return nil, os.NewSyscallError("open_tree", err)
	}
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, attr); err != nil {
		unix.Close(fd)
		return nil, os.NewSyscallError("mount_setattr", err)
	}
	return os.NewFile(uintptr(fd), dir.Name()), nil
}

// Writable returns a detached, writable copy of the mount at dir, which belongs to another mount namespace.
func Writable(namespace, dir *os.File) (tree *os.File, err error) {
	err = onOwnThread(func() (err error) {
		if err := unix.Unshare(unix.CLONE_FS); err != nil {
			return os.NewSyscallError("unshare", err)
		}
		if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNS); err != nil {
			return os.NewSyscallError("setns", err)
		}
		tree, err = clone(dir, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
		return err
	})
	return tree, err
}
