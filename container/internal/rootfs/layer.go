// Package rootfs writes berth's own part of a container's root: a few generated
// files, around the host's programs or on top of an image.
package rootfs

import (
	_ "embed" // the scripts
	"os"
	"path"
	"slices"

	"github.com/berth-ssh/berth/container/internal/wire"
	"github.com/berth-ssh/berth/internal/hostetc"
	"github.com/berth-ssh/berth/internal/names"
)

var (
	//go:embed profile.sh
	profile string
	//go:embed imageprofile.sh
	imageProfile string
	//go:embed hostprofile.sh
	hostProfile string
	//go:embed login.bash
	login string
	//go:embed bashrc.sh
	bashrc string
	//go:embed berth.sh
	helper string
	//go:embed sudo.sh
	sudo string
	//go:embed codex.toml
	codex string
)

const (
	// Helper is the path of the `berth` command inside a workspace.
	Helper = "/opt/berth/bin/berth"
	// Cache is where the installer keeps what it has downloaded.
	Cache = "/opt/berth/cache"
)

// Layer describes the directory to fill.
type Layer struct {
	// Dir must not exist yet.
	Dir      string
	Hostname string
	// MachineID is 32 hexadecimal digits.
	MachineID string
	// Owner is the host uid and gid of the files, or 0 to leave them the caller's.
	Owner int
	// MountPoints are further directories to make.
	MountPoints []string
	// HostEtc are the paths of the host that go on top of an image.
	HostEtc []string
}

// builder keeps the first error. It sets each mode itself, whatever the daemon's umask.
// It makes no file or directory through a link, so nothing lands outside the layer.
type builder struct {
	Layer
	// place says where a directory really is, once the image's links are followed.
	place func(dir string) string
	made  map[string]bool
	err   error
}

// start lays out what every root has.
func start(layer Layer, place func(string) string) *builder {
	b := &builder{Layer: layer, place: place, made: map[string]bool{}}
	// These hide whatever the image has under their names, so no link there can move a mount.
	for _, dir := range []string{"/proc", "/sys", "/dev", "/tmp", wire.Run, wire.Home} {
		b.mkdir(dir)
	}
	b.link("/var/tmp", "/tmp")
	for name, target := range map[string]string{"/var/run": wire.Run, "/var/lock": wire.Run + "/lock", "/var/lib/dbus/machine-id": "/etc/machine-id"} {
		if !b.hasMountIn(name) {
			b.link(name, target)
		}
	}
	b.write("/opt/berth/login.bash", login, 0o644)
	b.mkdir(b.place(Trust))
	b.write(Helper, helper, 0o755)
	b.write(path.Dir(Helper)+"/sudo", sudo, 0o755)
	return b
}

// hasMountIn reports whether a mount needs a plain directory at a path.
func (l Layer) hasMountIn(dir string) bool {
	return slices.ContainsFunc(l.MountPoints, func(at string) bool { return names.Within(at, dir) })
}

func (b *builder) finish() error {
	for _, dir := range b.MountPoints {
		if !isMountedOver(dir) {
			b.mkdir(b.place(dir))
		}
	}
	return b.err
}

func (b *builder) do(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *builder) own(name string) {
	if b.Owner != 0 && b.err == nil {
		b.do(os.Lchown(b.Dir+name, b.Owner, b.Owner))
	}
}

// mkdir fails where the layer already has a link or a file.
func (b *builder) mkdir(dir string) {
	if b.made[dir] {
		return
	}
	b.made[dir] = true
	if dir != "/" {
		b.mkdir(path.Dir(dir))
	}
	if b.err == nil {
		b.do(os.Mkdir(b.Dir+dir, 0o755))
	}
	if b.err == nil {
		b.do(os.Chmod(b.Dir+dir, 0o755))
	}
	b.own(dir)
}

// prepare makes the directory of a new file, and returns the file's place in the layer.
func (b *builder) prepare(name string) string {
	dir := b.place(path.Dir(name))
	b.mkdir(dir)
	return path.Join(dir, path.Base(name))
}

func (b *builder) put(name string, entry hostetc.Entry) {
	switch entry.Mode.Type() {
	case os.ModeDir:
		b.mkdir(b.place(name))
	case os.ModeSymlink:
		b.link(name, entry.Data)
	default:
		b.write(name, entry.Data, entry.Mode)
	}
}

func (b *builder) link(name, target string) {
	name = b.prepare(name)
	if b.err == nil {
		b.do(os.Symlink(target, b.Dir+name))
	}
	b.own(name)
}

func (b *builder) write(name, text string, mode os.FileMode) {
	name = b.prepare(name)
	if b.err != nil {
		return
	}
	file, err := os.OpenFile(b.Dir+name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	b.do(err)
	if err != nil {
		return
	}
	_, err = file.WriteString(text)
	b.do(err)
	b.do(file.Chmod(mode))
	b.do(file.Close())
	b.own(name)
}
