package rootfs

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// maxRunDirs bounds what an image can have the guest make.
const maxRunDirs = 64

// RunDirs names the directories that a root's programs expect in /run. On a host, systemd makes them at boot.
func (r Root) RunDirs() []string {
	dirs := []string{"lock"}
	for _, file := range r.list("/usr/lib/tmpfiles.d") {
		for line := range strings.Lines(r.read("/usr/lib/tmpfiles.d/" + file.Name())) {
			if fields := strings.Fields(line); len(fields) > 1 && strings.ContainsAny(fields[0][:1], "dD") { // see tmpfiles.d(5)
				if below, ok := strings.CutPrefix(strings.TrimPrefix(fields[1], "/var"), "/run/"); ok {
					name, _, _ := strings.Cut(below, "/")
					dirs = append(dirs, name)
				}
			}
		}
	}
	return usable(dirs)
}

// ShippedRunDirs names the directories that an unpacked image has in /run, where its container has a file system of its own.
func (r Root) ShippedRunDirs() (dirs []string) {
	for _, entry := range slices.Concat(r.list("/run"), r.list("/var/run")) {
		if entry.IsDir() {
			dirs = append(dirs, entry.Name())
		}
	}
	return usable(dirs)
}

func usable(dirs []string) []string {
	slices.Sort(dirs)
	dirs = slices.DeleteFunc(slices.Compact(dirs), func(name string) bool {
		// screen makes its own, and refuses one with another mode. Programs take /run/systemd for a sign that systemd runs.
		return name == "screen" || name == "systemd" || len(name) > unix.NAME_MAX || strings.HasPrefix(name, ".")
	})
	return dirs[:min(len(dirs), maxRunDirs)]
}
