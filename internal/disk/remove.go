package disk

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// maxDepth bounds the descriptors that RemoveTree holds.
const maxDepth = 32

// RemoveTree removes a directory that someone else has filled. It follows no
// link. Unlike os.RemoveAll it takes any depth: deep parts are moved to the top first.
func RemoveTree(path string) error { return RemoveTreeContext(context.Background(), path) }

// RemoveTreeContext is RemoveTree, which leaves the rest when ctx ends.
func RemoveTreeContext(ctx context.Context, path string) error {
	for {
		top, err := openOwnDir(unix.AT_FDCWD, path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return &fs.PathError{Op: "open", Path: path, Err: err}
		}
		err = empty(ctx, int(top.Fd()), top, 0)
		top.Close()
		if err == nil {
			err = unix.Rmdir(path)
		}
		if err == nil {
			return nil
		}
		if !errors.Is(err, unix.ENOTEMPTY) {
			return &fs.PathError{Op: "remove", Path: path, Err: err}
		}
	}
}

func openDir(parent int, name string) (*os.File, error) {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	// Errors must not carry the names of a workspace's files into the log.
	return os.NewFile(uintptr(fd), "directory"), nil
}

// openOwnDir also takes back the rights to empty a directory, which only root does without. Go's module cache is read-only.
func openOwnDir(parent int, name string) (*os.File, error) {
	if os.Geteuid() != 0 {
		if fd, err := unix.Openat(parent, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err == nil {
			_ = unix.Chmod(fmt.Sprint("/proc/self/fd/", fd), 0o700) // what fails next says why
			unix.Close(fd)
		}
	}
	return openDir(parent, name)
}

func empty(ctx context.Context, top int, dir *os.File, depth int) error {
	for {
		entries, err := dir.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, name := range entries {
			if err := remove(ctx, top, int(dir.Fd()), name, depth); err != nil {
				return err
			}
		}
	}
}

func remove(ctx context.Context, top, parent int, name string, depth int) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := unix.Unlinkat(parent, name, 0); !errors.Is(err, unix.EISDIR) {
		return err
	}
	dir, err := openOwnDir(parent, name)
	if err != nil {
		return err
	}
	defer dir.Close()
	if depth == maxDepth {
		return unix.Renameat(parent, name, top, rand.Text())
	}
	if err := empty(ctx, top, dir, depth+1); err != nil {
		return err
	}
	return unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
}
