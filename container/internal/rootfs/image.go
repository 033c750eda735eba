package rootfs

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// maxImageFile bounds what is read of an image's passwd, group and profile.
const maxImageFile = 1 << 20

// OverImage fills the layer with what goes on top of the unpacked image at root.
func OverImage(layer Layer, root string) error {
	_, err := overImage(layer, root)
	return err
}

// AroundImage is OverImage for a daemon that cannot mount the root itself. It adds a place for each
// entry at the image's top, and returns those to bind there and those to lay under the layer's own.
func AroundImage(layer Layer, root string) (binds, merges []string, err error) {
	b, err := overImage(layer, root)
	if err != nil {
		return nil, nil, err
	}
	entries, err := os.ReadDir(root)
	b.do(err)
	b.place = func(dir string) string { return dir }
	for _, entry := range entries {
		switch name := "/" + entry.Name(); {
		case isMountedOver(name):
		case b.made[name]:
			if entry.IsDir() {
				merges = append(merges, name)
			}
		case b.share(root+name, name):
			binds = append(binds, name)
		}
	}
	return binds, merges, b.err
}

func isMountedOver(name string) bool {
	return slices.ContainsFunc([]string{"/proc", "/sys", "/dev", "/tmp", wire.Home}, func(dir string) bool {
		return name == dir || strings.HasPrefix(name, dir+"/")
	})
}

func overImage(layer Layer, root string) (*builder, error) {
	dir, err := os.OpenFile(root, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	image := image{dir}
	b := start(layer, image.place)
	shell := "/bin/sh"
	if bash, err := image.find("/bin/bash", 0); err == nil {
		bash.Close()
		shell = "/bin/bash"
	}
	b.accounts(image.read("/etc/passwd"), image.read("/etc/group"), shell)
	b.write("/opt/berth/image-profile", image.read("/etc/profile"), 0o644)
	b.write("/etc/profile", imageProfile+profile, 0o644)
	if image.read(codexSettings) == "" {
		b.write(codexSettings, codex, 0o644)
	}
	b.mkdir(b.place(Cache))
	return b, b.finish()
}

// image looks into an unpacked image as its container would: no link leads out of it.
type image struct{ root *os.File }

func (i image) find(name string, flags uint64) (*os.File, error) {
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC | flags, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	for {
		fd, err := unix.Openat2(int(i.root.Fd()), name, how)
		if err == nil {
			return os.NewFile(uintptr(fd), name), nil
		}
		if !errors.Is(err, unix.EAGAIN) { // which any rename or mount on the host can cause
			return nil, err
		}
	}
}

func procPath(file *os.File) string { return fmt.Sprint("/proc/self/fd/", file.Fd()) }

// read returns "" for anything but a regular file.
func (i image) read(name string) string {
	found, err := i.find(name, 0)
	if err != nil {
		return ""
	}
	defer found.Close()
	if info, err := found.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(procPath(found))
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxImageFile))
	return string(data)
}

// place follows the image's links to a directory. One that leads nowhere useful is hidden by a directory of its name.
func (i image) place(dir string) string {
	if dir == "/" {
		return dir
	}
	if found, err := i.find(dir, unix.O_DIRECTORY); err == nil {
		defer found.Close()
		root, _ := os.Readlink(procPath(i.root))
		full, _ := os.Readlink(procPath(found))
		if inside, ok := strings.CutPrefix(full, root+"/"); ok && !isMountedOver("/"+inside) {
			return "/" + inside
		}
	}
	return path.Join(i.place(path.Dir(dir)), path.Base(dir))
}
