package container

import (
	"time"

	"github.com/berth-ssh/berth/container/internal/rlimitgroup"
)

// Effort returns the processor time of all that a process has started. written differs from one call to the next
// if any of that has written to a file, and unmarked if a part that has no mark did.
func (p *Process) Effort() (cpu time.Duration, written, unmarked int64, known bool) {
	if group, noCgroups := p.group.(rlimitgroup.Session); noCgroups {
		cpu, written, unmarked = p.meter.Read(group)
		return cpu, written, unmarked, rlimitgroup.Measurable()
	}
	cpu = p.readCPU()
	if p.writtenAt.Swap(int64(cpu)) != int64(cpu) { // which spares an idle session the work
		group := p.container.tree.Session(p.id)
		p.written.Store(group.Written())
		p.unmarked.Store(group.WrittenUnmarked())
	}
	return cpu, p.written.Load(), p.unmarked.Load(), true
}

// readCPU goes on returning the last value once the cgroup has gone.
func (p *Process) readCPU() time.Duration {
	now := int64(p.container.tree.Session(p.id).CPU())
	for {
		last := p.cpu.Load()
		if now <= last || p.cpu.CompareAndSwap(last, now) {
			return time.Duration(max(now, last))
		}
	}
}
