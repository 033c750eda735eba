package container

import (
	"bufio"
	"errors"
	"os"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/mountns"
	"github.com/berth-ssh/berth/container/internal/wire"
	"github.com/berth-ssh/berth/internal/names"
)

// Home is a container's /workspace as its sessions see it, with its mounts. It stays
// usable after the container has stopped. Close it before another of that name starts.
type Home struct {
	// Dir is open with O_PATH. What is below it is the container's to change, so follow no link there.
	Dir *os.File
	// Owner is the host's uid and gid for the user, or -1 if they are this process's own.
	Owner int

	container *Container
	// namespace keeps the mounts in place.
	root, namespace *os.File
}

// OpenHome needs no help from the guest.
func (c *Container) OpenHome() (*Home, error) {
	h := &Home{Owner: c.hostID(UserID), container: c}
	var errs [3]error
	h.namespace, errs[0] = c.runtime.openGuest(c.name, "ns/mnt", os.O_RDONLY)
	h.root, errs[1] = c.runtime.openGuest(c.name, "root", unix.O_PATH)
	h.Dir, errs[2] = c.openInRoot(wire.Home, unix.O_PATH)
	if err := errors.Join(errs[:]...); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// Close lets go of the mounts.
func (h *Home) Close() {
	h.Dir.Close()
	h.root.Close()
	h.namespace.Close()
}

// Mapped returns the files below Dir that a process has in memory that it shares and can write.
func (h *Home) Mapped() (paths []string) {
	proc := mountns.Path(h.root) + "/proc/" // a mount point, which the container cannot replace
	processes, _ := os.ReadDir(proc)
	for _, process := range processes {
		if name := process.Name(); name != "1" && name[0] >= '0' && name[0] <= '9' {
			paths = append(paths, mappedBy(proc+name+"/maps")...)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// mappedBy reads lines such as "7f12-7f34 rw-s 00000000 fe:00 1234    /workspace/data.mdb".
func mappedBy(maps string) (paths []string) {
	file, err := os.Open(maps)
	if err != nil { // it has ended
		return nil
	}
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		_, line, _ := strings.Cut(lines.Text(), " ")
		if _, path, ok := strings.Cut(line, " "+wire.Home+"/"); ok && line[1] == 'w' && line[3] == 's' {
			paths = append(paths, strings.ReplaceAll(path, `\012`, "\n"))
		}
	}
	return paths
}

// Resolve returns where a path of the container leads once its links are followed. It opens nothing there.
func (h *Home) Resolve(path string) (string, error) {
	root := mountns.Path(h.root)
	resolved, err := securejoin.SecureJoin(root, path)
	return "/" + strings.TrimPrefix(strings.TrimPrefix(resolved, root), "/"), err
}

// WritableMounts returns where the host's writable directories are now, each with what is there. A session can move one within Dir.
func (h *Home) WritableMounts() (map[string]os.FileInfo, error) {
	c, found := h.container, map[string]os.FileInfo{}
	if len(c.record.MountPoints) == 0 {
		return found, nil
	}
	table, err := c.runtime.openGuest(c.name, "mountinfo", os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	mounts, err := mountinfo.GetMountsFromReader(table, nil)
	for _, m := range mounts {
		fromHost := slices.Contains(c.record.MountPoints, m.Mountpoint) || m.Mountpoint != wire.Home && names.Within(m.Mountpoint, wire.Home)
		if fromHost && strings.HasPrefix(m.Options, "rw") {
			found[m.Mountpoint] = h.describe(m.Mountpoint)
		}
	}
	return found, err
}

// describe returns nil for a directory that cannot be reached without a link.
func (h *Home) describe(path string) os.FileInfo {
	dir, err := openDirectory(int(h.root.Fd()), path, unix.RESOLVE_IN_ROOT)
	if err != nil {
		return nil
	}
	defer dir.Close()
	info, _ := dir.Stat()
	return info
}
