package execnotify

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// maxOpenTries is for a path with "..", which any rename or mount on the host can make the kernel give up on.
const maxOpenTries = 16

// open opens an absolute path of the caller's container. No link leads out of that.
func (c *Call) open(path string, how unix.OpenHow) (fd int, err error) {
	root, err := unix.Open(fmt.Sprintf("/proc/%d/root", c.thread), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(root)
	how.Flags |= unix.O_CLOEXEC
	how.Resolve |= unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS
	for range maxOpenTries {
		fd, err = unix.Openat2(root, path, &how)
		if !errors.Is(err, unix.EAGAIN) {
			break
		}
	}
	return fd, err
}

// List returns the names in a directory of the caller's container. It follows
// no link and opens nothing but a directory, so the workspace cannot redirect it.
func (c *Call) List(dir string, most int) []string {
	fd, err := c.open(dir, unix.OpenHow{Flags: unix.O_RDONLY | unix.O_DIRECTORY, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return nil
	}
	file := os.NewFile(uintptr(fd), dir)
	defer file.Close()
	names, _ := file.Readdirnames(most)
	return names
}

// Resolve returns where an absolute path of the caller's leads, or "". It reads nothing of what is there.
func (c *Call) Resolve(path string) string {
	if path == "/proc/self/exe" {
		return File(c.Thread())
	}
	fd, err := c.open(path, unix.OpenHow{Flags: unix.O_PATH})
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	resolved, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", fd))
	return resolved
}
