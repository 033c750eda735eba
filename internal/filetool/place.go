package filetool

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// place is where a request's path leads.
type place struct {
	// root is all that the request may reach. It holds also if a link is changed in the meantime.
	root *os.Root
	// name is relative to root, and has no link in it. The file need not exist.
	name string
	// dir is the absolute path from which the user's relative ones count.
	dir string
}

// locate follows the links itself, since an os.Root would refuse every absolute one, and a rename would replace the last.
func locate(dir, path string, confined bool) (p place, err error) {
	if strings.Contains(path, "\x00") {
		return p, errorf(Invalid, "a path cannot hold a NUL byte")
	}
	if p.dir, err = securejoin.SecureJoin("/", dir); err != nil {
		return p, err
	}
	if !filepath.IsAbs(path) {
		path = p.dir + "/" + path // Join would take ".." back over a link
	}
	if path, err = securejoin.SecureJoin("/", path); err != nil {
		return p, err
	}
	bound := "/"
	if confined {
		bound = p.dir
	}
	if p.name, err = filepath.Rel(bound, path); err != nil || !filepath.IsLocal(p.name) {
		return p, errorf(Refused, "it leads outside the workdir %q; choose a path within it", bound)
	}
	p.root, err = os.OpenRoot(bound)
	return p, err
}

// shown is the path by which the user can ask for a name in root.
func (p place) shown(name string) string {
	path := filepath.Join(p.root.Name(), name)
	if relative, err := filepath.Rel(p.dir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// open opens only a regular file, and never waits for the other end of a FIFO that has just taken its place.
func (p place) open(name string, flag int) (*os.File, fs.FileInfo, error) {
	info, err := p.root.Stat(name)
	if err == nil {
		err = regular(info)
	}
	if err != nil {
		return nil, nil, err
	}
	file, err := p.root.OpenFile(name, flag|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	if info, err = file.Stat(); err == nil {
		err = regular(info)
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	if info.Size() == 0 { // as are the kernel's own files, some of which keep a reader waiting
		_ = file.SetReadDeadline(time.Now().Add(patience)) // no other takes one
	}
	return file, info, nil
}

func regular(info fs.FileInfo) error {
	switch {
	case info.Mode().IsRegular():
		return nil
	case info.IsDir():
		return errorf(Invalid, "it is a directory; name a file in it")
	}
	return errorf(Invalid, "it is a FIFO, a socket or a device, not a regular file; use a command for it")
}
