package rootfs

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
	"github.com/berth-ssh/berth/internal/hostetc"
)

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
	return slices.ContainsFunc([]string{"/proc", "/sys", "/dev", "/tmp", wire.Run, wire.Home}, func(dir string) bool {
		return name == dir || strings.HasPrefix(name, dir+"/")
	})
}

func overImage(layer Layer, root string) (*builder, error) {
	image, err := Open(root)
	if err != nil {
		return nil, err
	}
	defer image.Close()
	b := start(layer, image.place)
	etc := hostetc.Named(layer.HostEtc).Tree
	addCommon(etc, image.read("/etc/passwd"), image.read("/etc/group"), image.has)
	etc.Put("/etc/profile", hostetc.File(imageProfile+profile))
	maps.Copy(etc, layer.identity())
	for name, entry := range defaults(image.has) {
		if _, named := etc[name]; !named && image.read(name) == "" {
			etc.Put(name, entry)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(etc)) {
		b.put(name, etc[name])
	}
	b.write("/opt/berth/image-profile", image.read("/etc/profile"), 0o644)
	b.mkdir(b.place(Cache))
	return b, b.finish()
}

// place follows the image's links to a directory. One that leads nowhere useful is hidden by a directory of its name.
func (r Root) place(dir string) string {
	if dir == "/" {
		return dir
	}
	if found, err := r.find(dir, unix.O_DIRECTORY); err == nil {
		defer found.Close()
		root, _ := os.Readlink(procPath(r.File))
		full, _ := os.Readlink(procPath(found))
		if inside, ok := strings.CutPrefix(full, root+"/"); ok && !isMountedOver("/"+inside) {
			return "/" + inside
		}
	}
	return path.Join(r.place(path.Dir(dir)), path.Base(dir))
}
