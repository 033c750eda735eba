package container

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/opencontainers/runc/libcontainer/configs"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/mountns"
	"github.com/berth-ssh/berth/container/internal/rootfs"
	"github.com/berth-ssh/berth/internal/disk"
)

// Image is a root file system. The zero value is the host's own programs.
type Image struct {
	// Name and ID are the caller's, and come back from Container.Image.
	Name string `json:"name,omitempty"`
	ID   string `json:"id,omitempty"`
	// Root is the unpacked tree, which containers share and never change. With root, its files have the image's own uids.
	Root string   `json:"root,omitempty"`
	Env  []string `json:"env,omitempty"`
}

// Image is the one that the container started from.
func (c *Container) Image() Image { return c.record.Image }

// layout is the files that a container starts from.
type layout struct {
	root string
	// home and system are the Spec's, or their places on its disk.
	home, system string
	mounts       []*configs.Mount
	hidden       []string
	// processors is nil for all of the host's.
	processors []int
	// expected is what must be found at the place of each Mount.
	expected map[string]fileID
}

func readOnlyBind(source, destination string) *configs.Mount {
	return &configs.Mount{
		Device: "bind", Source: source, Destination: destination, Flags: unix.MS_BIND | unix.MS_REC,
		RecAttr: &unix.MountAttr{Attr_set: mountns.ReadOnly},
	}
}

// layRoot makes the container's root.
func (c *Container) layRoot(spec Spec, l *layout) error {
	l.root = c.path("root")
	layer := rootfs.Layer{Dir: l.root, Hostname: spec.Name, MachineID: spec.MachineID, HostEtc: spec.HostEtc}
	for _, m := range spec.Mounts {
		layer.MountPoints = append(layer.MountPoints, m.At)
	}
	if !rootless() {
		layer.Owner = spec.FirstID
	}
	switch image := spec.Image.Root; {
	case image == "":
		return c.layHost(spec, l, layer)
	case rootless():
		binds, merges, err := rootfs.AroundImage(layer, image)
		for _, path := range binds {
			l.mounts = append(l.mounts, readOnlyBind(image+path, path))
		}
		for _, path := range merges {
			l.mounts = append(l.mounts, &configs.Mount{
				Device: "overlay", Source: "overlay", Destination: path, Flags: plain | unix.MS_RDONLY, Data: mountns.Lower(l.root+path, image+path),
			})
		}
		return err
	}
	layer.Dir = c.path("layer")
	if err := rootfs.OverImage(layer, spec.Image.Root); err != nil {
		return err
	}
	return c.overlay(spec, l, layer.Dir)
}

// layHost makes the root of the host's own programs. With root it binds them itself, since runc spends a
// hundred system calls on each mount to guard against links, and the layer has none that berth did not write.
func (c *Container) layHost(spec Spec, l *layout, layer rootfs.Layer) error {
	var err error
	if c.record.Etc, c.etc, err = c.runtime.updateEtc(spec); err != nil {
		return err
	}
	bind := func(source, at string) error {
		l.mounts = append(l.mounts, readOnlyBind(source, at))
		return nil
	}
	if !rootless() {
		if err := mountns.Tmpfs(c.path("host")); err != nil { // /run may be on a disk, or forbid programs
			return err
		}
		l.root = c.path("host/root")
		bind = func(source, at string) error { return mountns.BindReadOnly(source, l.root+at) }
	}
	layer.Dir = l.root
	binds, err := rootfs.AroundHost(layer)
	if err != nil {
		return err
	}
	for _, path := range binds {
		if err := bind(path, path); err != nil {
			return err
		}
	}
	l.hidden = rootfs.Exposed(spec.Hide, binds)
	return bind(c.executable(c.etc.Dir, "host-etc"), "/etc")
}

// executable returns where dir can be had with the right to run programs, which hardened
// hosts deny to all of /var. If it cannot be, as without root, it returns dir, and doctor says so.
func (c *Container) executable(dir, name string) string {
	if rootless() || !hasFlag(dir, unix.ST_NOEXEC) || mountns.Executable(dir, c.path(name)) != nil {
		return dir
	}
	return c.path(name)
}

// layCommands moves berth's commands to a file system of the container's own, if the root's forbids programs.
func layCommands(l *layout) {
	if hasFlag(l.root, unix.ST_NOEXEC) {
		l.mounts = append(l.mounts, &configs.Mount{
			Device: "tmpfs", Source: "tmpfs", Destination: filepath.Dir(Helper), Flags: plain | unix.MS_RDONLY, Data: "size=64k", Extensions: configs.EXT_COPYUP,
		})
	}
}

// runDirs names what the container's programs expect in /run.
func (c *Container) runDirs() (dirs []string) {
	if !c.record.HasRun {
		return nil
	}
	if root, err := c.runtime.openGuest(c.name, "root", unix.O_PATH); err == nil {
		defer root.Close()
		dirs = rootfs.Root{File: root}.RunDirs()
	}
	if image, err := rootfs.Open(c.record.Image.Root); err == nil {
		defer image.Close()
		dirs = append(dirs, image.ShippedRunDirs()...)
	}
	return dirs
}

// overlay stacks the image, berth's layer and the installed packages.
func (c *Container) overlay(spec Spec, l *layout, layer string) error {
	image, err := os.Open(spec.Image.Root)
	if err != nil {
		return err
	}
	defer image.Close()
	mapped := c.path("image")
	if err := mountns.Mapped(image, mapped, mountns.IDs{Host: spec.FirstID, Count: IDsPerContainer}); err != nil {
		return err
	}
	upper, work, cache := filepath.Join(l.system, "root"), filepath.Join(l.system, "work"), filepath.Join(l.system, "cache")
	if l.system == "" {
		err = errors.New("it has no directory for them")
	} else if err = clearSystem(spec, upper, work, cache); err == nil {
		err = mountns.Overlay(l.root, upper, work, layer, mapped)
	}
	if err == nil && hasFlag(l.root, unix.ST_RDONLY) { // what the kernel makes of a work directory that it cannot use
		err = unix.EROFS
	} else if err != nil {
		// A workspace must start on a full disk too, so that someone can free it.
		lower := []string{layer, mapped}
		if _, err := os.Stat(upper); err == nil && spec.KeepPackages {
			lower = append([]string{upper}, lower...)
		}
		if err := mountns.Overlay(l.root, "", "", lower...); err != nil {
			return err
		}
	}
	if err != nil {
		if errno, ok := errors.AsType[unix.Errno](err); ok {
			err = errno
		}
		c.record.NoPackages = fmt.Sprint(err)
		return nil
	}
	l.mounts = append(l.mounts, readOnlyBind(cache, rootfs.Cache))
	return nil
}

// hasFlag asks about the mount that path is on.
func hasFlag(path string, flag int64) bool {
	var stat unix.Statfs_t
	return unix.Statfs(path, &stat) == nil && stat.Flags&flag != 0
}

// clearSystem drops what the last container installed, unless that is to be kept. Downloads always stay.
func clearSystem(spec Spec, upper, work, cache string) error {
	err := disk.RemoveTree(work)
	if !spec.KeepPackages {
		err = errors.Join(err, disk.RemoveTree(upper))
	}
	for _, dir := range []string{upper, work, cache} {
		if err == nil {
			err = errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o755), os.Chown(dir, spec.FirstID, spec.FirstID))
		}
	}
	return err
}
