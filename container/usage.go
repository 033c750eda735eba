package container

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/cgroup"
	"github.com/berth-ssh/berth/container/internal/mountns"
	"github.com/berth-ssh/berth/container/internal/wire"
)

// Usage is what a container takes of the host. Without cgroups, Memory and CPU are zero unless it is Enclosed.
type Usage struct {
	// Memory leaves out cached files that are not in use.
	Memory int64
	CPU    time.Duration
	// Disk is what is used of a Disk, and zero without one.
	Disk int64
}

// Usage reads a few counters.
func (c *Container) Usage() (u Usage) {
	tree := c.tree
	if c.record.Enclosed {
		tree = cgroup.Own()
	}
	u.Memory, u.CPU = tree.Usage()
	if !c.record.Capped {
		return u
	}
	root, err := c.runtime.openGuest(c.name, "root", unix.O_PATH)
	if err != nil {
		return u
	}
	defer root.Close()
	var stat unix.Statfs_t
	if unix.Statfs(mountns.Path(root)+wire.Home, &stat) == nil { // a mount point, which the container cannot replace
		u.Disk = int64(stat.Blocks-stat.Bfree) * stat.Bsize
	}
	return u
}
