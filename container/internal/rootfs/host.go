package rootfs

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth-ssh/berth/internal/hostetc"
)

// AroundHost fills the layer as the "host" image. It returns the host's paths that must be bound read-only
// at the same place inside it. /etc is left empty, for the copy that CompleteEtc has a part in.
func AroundHost(layer Layer) (binds []string, err error) {
	b := start(layer, func(dir string) string { return dir })
	b.mkdir("/etc")
	for name, entry := range layer.identity() {
		b.put(ownEtc+strings.TrimPrefix(name, "/etc"), entry)
	}
	for _, path := range slices.Concat(hostetc.Programs, slices.DeleteFunc(slices.Clone(hostetc.Indexes), b.hasMountIn)) {
		if b.share(path, path) {
			binds = append(binds, path)
		}
	}
	b.MountPoints = slices.DeleteFunc(slices.Clone(b.MountPoints), func(dir string) bool { return strings.HasPrefix(dir, "/etc/") })
	return binds, b.finish()
}

// Exposed returns those of the absolute paths that a workspace could reach through binds.
func Exposed(paths, binds []string) []string {
	var exposed []string
	for _, path := range paths {
		path, err := filepath.EvalSymlinks(path)
		if err != nil || !filepath.IsAbs(path) || !reachable(filepath.Dir(path)) {
			continue
		}
		if slices.ContainsFunc(binds, func(bind string) bool { return strings.HasPrefix(path, bind+"/") }) {
			exposed = append(exposed, path)
		}
	}
	return exposed
}

// reachable reports whether a workspace's user may enter dir. With root, that is a user with no account on the host.
func reachable(dir string) bool {
	if os.Geteuid() != 0 {
		return true
	}
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}

// share copies the link at source, or makes a mount point for it and returns true.
// A link is never followed, so it cannot bring in anything that is not listed.
func (b *builder) share(source, name string) bool {
	info, err := os.Lstat(source)
	switch {
	case err != nil:
		return false
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(source)
		b.do(err)
		b.link(name, target)
		return false
	case info.IsDir():
		b.mkdir(name)
	case info.Mode().IsRegular():
		b.write(name, "", 0o644)
	default:
		return false
	}
	return true
}
