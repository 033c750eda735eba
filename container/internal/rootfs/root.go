package rootfs

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// maxRead bounds what is read of a file such as passwd, and maxListed what is listed of a directory.
	maxRead   = 1 << 20
	maxListed = 256
)

// Root looks into an unpacked image or a container's root as the container would: no link leads out of it.
type Root struct{ *os.File }

// Open returns a Root that the caller closes.
func Open(dir string) (Root, error) {
	file, err := os.OpenFile(dir, unix.O_PATH|unix.O_DIRECTORY, 0)
	return Root{file}, err
}

func (r Root) find(name string, flags uint64) (*os.File, error) {
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC | flags, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	for {
		fd, err := unix.Openat2(int(r.Fd()), name, how)
		if err == nil {
			return os.NewFile(uintptr(fd), name), nil
		}
		if !errors.Is(err, unix.EAGAIN) { // which any rename or mount on the host can cause
			return nil, err
		}
	}
}

func procPath(file *os.File) string { return fmt.Sprint("/proc/self/fd/", file.Fd()) }

func (r Root) has(name string) bool {
	found, err := r.find(name, 0)
	found.Close()
	return err == nil
}

// open opens nothing but a file of this type, since a FIFO or a device could hold it up.
func (r Root) open(name string, kind os.FileMode) (*os.File, error) {
	found, err := r.find(name, 0)
	if err != nil {
		return nil, err
	}
	defer found.Close()
	if info, err := found.Stat(); err != nil || info.Mode().Type() != kind {
		return nil, os.ErrInvalid
	}
	return os.OpenFile(procPath(found), os.O_RDONLY|unix.O_NONBLOCK, 0) // or a lease could
}

// read returns "" for anything but a regular file.
func (r Root) read(name string) string {
	file, err := r.open(name, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxRead))
	return string(data)
}

func (r Root) list(dir string) []os.DirEntry {
	file, err := r.open(dir, os.ModeDir)
	if err != nil {
		return nil
	}
	defer file.Close()
	entries, _ := file.ReadDir(maxListed)
	return entries
}
