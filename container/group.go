package container

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/rlimitgroup"
	"github.com/berth-ssh/berth/container/internal/wire"
)

// removeDelay lets a client hear of its command's end first. Removing a cgroup takes as long as all the rest of that.
const removeDelay = 2 * time.Millisecond

// group is all the processes of one session: a cgroup, or where there is none an rlimitgroup.
type group interface {
	Kill() error
	Remove() bool
	Tasks() int
	Members() []int
	Marks(thread int) ([]string, error)
	Mark(process int, marks []string) error
	Marked() bool
}

func (c *Container) group(id string) group {
	if c.runtime.noCgroups {
		return rlimitgroup.Session{Dir: c.path("marks-" + id), Namespace: c.record.PIDNamespace, Guest: c.record.GuestPID}
	}
	return c.tree.Session(id)
}

// createGroup returns the descriptors that the request must carry first.
func (c *Container) createGroup(p *Process, request *wire.Start) ([]int, error) {
	if tagged, ok := p.group.(rlimitgroup.Session); ok {
		request.Tag = tagged.Number()
		return nil, nil
	}
	fd, err := c.tree.Session(p.id).Create(c.hostID(0))
	if err != nil {
		return nil, err
	}
	return []int{fd}, nil
}

// removeGroup reports whether the last process of an ended session has gone. The gate hangs up with the
// last process under its filter, which is cheaper to learn than to remove a cgroup, and without cgroups the only sign. c.mu is held.
func (p *Process) removeGroup() bool {
	hungUp := p.gate != nil && p.gateHungUp()
	if p.container.runtime.noCgroups {
		return !p.launching && (p.gate == nil || hungUp) && p.group.Remove()
	}
	p.readCPU() // for the last time, it may be
	if hungUp {
		p.container.removeLater(p.group, removeDelay)
	}
	return hungUp || p.group.Remove()
}

// removeLater goes on until the container stops, which removes every group, or is left to a daemon that will.
func (c *Container) removeLater(empty group, delay time.Duration) {
	time.AfterFunc(delay, func() {
		select {
		case <-c.done:
		default:
			if !empty.Remove() {
				c.removeLater(empty, watchInterval)
			}
		}
	})
}

func (p *Process) gateHungUp() (hungUp bool) {
	_ = control(p.gate.File(), func(fd int) error {
		fds := []unix.PollFd{{Fd: int32(fd)}}
		_, err := unix.Poll(fds, 0)
		hungUp = fds[0].Revents&unix.POLLHUP != 0
		return err
	})
	return hungUp
}

// beginLaunch begins the time in which a process may be running though its gate has not arrived.
func (p *Process) beginLaunch() {
	p.container.mu.Lock()
	defer p.container.mu.Unlock()
	p.launching = true
}

// launched ends what beginLaunch began.
func (p *Process) launched() {
	p.container.mu.Lock()
	defer p.container.mu.Unlock()
	p.launching = false
	if p.container.runtime.noCgroups {
		p.container.collect(p)
	}
}
