package container

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/berth-ssh/berth/container/internal/cgroup"
	"github.com/berth-ssh/berth/container/internal/execnotify"
)

// Activity counts the processes of all sessions, and adds up their processor time and the bytes that they have written to
// files. Each includes the children that it has waited for. marked says that Mark was called for one of them.
func (c *Container) Activity() (processes int, cpu time.Duration, written int64, marked bool) {
	for _, p := range c.sessions() {
		for _, id := range p.group.Members() {
			process, err := execnotify.ReadProcess(id)
			if err != nil || process.Ended != nil {
				continue
			}
			processes, cpu, written = processes+1, cpu+process.CPU, written+cgroup.Dirtied(strconv.Itoa(id))
			if !marked && p.marked.Load() {
				marks, _ := p.group.Marks(id) // it has ended
				marked = bearsOwn(marks, id)
			}
		}
	}
	return processes, cpu, written, marked
}

func (c *Container) sessions() []*Process {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.processes))
}
