package config

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/berth-ssh/berth/internal/hostetc"
	"github.com/berth-ssh/berth/internal/names"
)

// leastDisk leaves room for files beside the file system's own records.
const leastDisk = 16 << 20

// Filesystem is what a workspace has besides its image and its home.
type Filesystem struct {
	Mounts []Mount
	// Disk is zero for no cap.
	Disk     int64
	Packages []string
	// HostEtc are paths below the host's /etc, which the workspace sees too.
	HostEtc []string
}

// Mount is a directory of the host in a workspace. Both paths are clean and absolute.
type Mount struct {
	Host, At string
	ReadOnly bool
	// Checkpoint says that checkpoints cover it.
	Checkpoint bool
}

func (c *Config) filesystemFields(l *layer) fields {
	return fields{
		"mounts": setting(l, value.mounts,
			func(w *Workspace, mounts []Mount) { w.Filesystem.Mounts = mounts }),
		"disk": setting(l, func(v value) int64 { return v.sizeOrZero(leastDisk) },
			func(w *Workspace, size int64) { w.Filesystem.Disk = size }),
		"host_etc": setting(l, func(v value) []string { return parsedList(v, hostetc.ParseNamed) },
			func(w *Workspace, paths []string) { w.Filesystem.HostEtc = paths }),
		"packages": setting(l, func(v value) []string { return parsedList(v, parsePackage) },
			func(w *Workspace, packages []string) { w.Filesystem.Packages = packages }),
	}
}

func parsePackage(name string) (string, error) { return name, names.CheckPackage(name) }

func (v value) mounts() (mounts []Mount) {
	const form = `must be a list such as [{ host = "/srv/api", at = "/workspace/api" }]`
	var items []toml.Primitive
	if v.meta.PrimitiveDecode(v.primitive, &items) != nil {
		v.fail(form)
		return nil
	}
	for _, primitive := range items {
		item := value{v.decoder, v.key, primitive}
		_, hasHost := item.child("host")
		if _, hasAt := item.child("at"); !hasHost || !hasAt {
			v.fail(form)
			continue
		}
		var m Mount
		item.table(fields{
			"host":       func(v value) { m.Host = v.path() },
			"at":         func(v value) { m.At = parsed(v, parseMountPoint) },
			"read_only":  func(v value) { m.ReadOnly = v.flag() },
			"checkpoint": func(v value) { m.Checkpoint = v.flag() },
		})
		if m.Checkpoint && m.At != "" && !names.Within(m.At, "/workspace") {
			v.fail("checkpoints cover only /workspace, so they cannot cover %s; mount it there, or leave `checkpoint` out", m.At)
		}
		m.Checkpoint = m.Checkpoint && !m.ReadOnly // nothing in the workspace can change that, or take a change back
		if m.At != "" && slices.ContainsFunc(mounts, func(other Mount) bool { return other.At == m.At }) {
			v.fail("two are at %s", m.At)
		}
		mounts = append(mounts, m)
	}
	return mounts
}

// parseMountPoint takes a relative path as one in the home directory.
func parseMountPoint(at string) (string, error) {
	if strings.TrimSpace(at) == "" || strings.Contains(at, "\x00") {
		return "", errors.New(`must be a path such as "/workspace/api"`)
	}
	if !path.IsAbs(at) {
		at = "/workspace/" + strings.TrimPrefix(at, "~/")
	}
	at = path.Clean(at)
	for _, own := range []string{"/proc", "/sys", "/dev", "/opt/berth"} {
		if names.Within(at, own) || names.Within(own, at) {
			return "", fmt.Errorf("%s would hide a part of the workspace's own %s; choose a place such as /workspace/api", at, own)
		}
	}
	if slices.Contains([]string{"/etc", "/tmp", "/usr", "/var", "/bin", "/lib"}, at) {
		return "", fmt.Errorf("the workspace needs its own %s; choose a place such as /workspace/api", at)
	}
	return at, nil
}

// Table is what one table of workspace settings sets, with zero for what it leaves out.
type Table struct {
	// Name is as in the file, such as "workspaces.shop".
	Name string
	Workspace
}

// Tables tells what the file asks for from what is only a default.
func (c *Config) Tables() (tables []Table) {
	layers := append([]layer{c.defaults}, c.layers...)
	for _, name := range slices.Sorted(maps.Keys(c.Templates)) {
		layers = append(layers, c.Templates[name].layer)
	}
	for _, l := range layers {
		if l.name != "" {
			tables = append(tables, Table{l.name, l.alone()})
		}
	}
	return tables
}

// HostEtc lists every path that some table names in host_etc.
func (c *Config) HostEtc() (paths []string) {
	for _, table := range c.Tables() {
		paths = append(paths, table.Filesystem.HostEtc...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
