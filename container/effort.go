package container

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Effort returns the processor time of all that a process has started. written differs from one call to the next
// if any of that has written to a file, and unmarked if a part that has no mark did. Without cgroups, nothing is known.
func (p *Process) Effort() (cpu time.Duration, written, unmarked int64, known bool) {
	if p.container.runtime.noCgroups {
		return 0, 0, 0, false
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

// AfterExit has f called when the process that makes the exec has ended, or the container has. Call it before the answer.
func (e *Exec) AfterExit(f func()) error {
	caller, err := e.call.Caller()
	if err != nil {
		return err
	}
	fd, err := unix.PidfdOpen(caller.ID, unix.PIDFD_NONBLOCK)
	if err != nil {
		return err
	}
	c, process := e.process.container, os.NewFile(uintptr(fd), "process")
	if !e.call.Waiting() || !c.own(process) {
		process.Close()
		return ErrStopped
	}
	go func() {
		raw, _ := process.SyscallConn() // fails only for a nil file
		_ = raw.Read(func(fd uintptr) bool {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			return ready > 0
		})
		c.disown(process)
		process.Close()
		f()
	}()
	return nil
}
