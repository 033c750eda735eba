package container

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/opencontainers/runc/libcontainer"
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/cgroup"
	"github.com/berth-ssh/berth/container/internal/execnotify"
	"github.com/berth-ssh/berth/container/internal/wire"
	"github.com/berth-ssh/berth/internal/hostetc"
)

const (
	// guestTimeout bounds each wait for the guest, which is not trusted to answer.
	guestTimeout = 30 * time.Second
	// stopGrace is how long processes get to save their work before SIGKILL.
	stopGrace = 2 * time.Second
)

// ErrStopped is returned for a container whose guest has ended or been let go.
var ErrStopped = errors.New("the container has stopped")

// ErrForeign is returned for a container that is Foreign.
var ErrForeign = errors.New("the container's guest speaks another version of the protocol")

// Container is one running sandbox. End its use with Stop or Release.
type Container struct {
	runtime *Runtime
	name    string
	record  record
	tree    cgroup.Tree
	guest   *wire.Conn
	init    *libcontainer.Process // nil when adopted: the guest is then not our child
	done    chan struct{}
	ledger  *execnotify.Ledger
	// etc is nil on an image.
	etc     *hostetc.Mirror
	foreign bool
	adopted []Adopted
	// held counts the execs that wait for long.
	held atomic.Int32
	// leaving is set once Stop or Release is called.
	leaving atomic.Bool

	finish  sync.Once
	stopErr error
	relay   relayClient
	network network
	trust   trust
	// installing is full while the installer runs.
	installing chan struct{}

	mu sync.Mutex
	// processes has an entry for as long as a session has a process. It is nil once the guest is gone.
	processes map[string]*Process
	watch     watch
	strain    *cgroup.Gauge
	// sockets are closed, and this is nil, once the guest is gone.
	sockets map[io.Closer]bool
}

func (r *Runtime) newContainer(name string, rec record) *Container {
	gauge := r.tree(name).Gauge()
	if rec.Enclosed && r.noCgroups {
		gauge = cgroup.Own().WholeGauge()
	}
	return &Container{
		runtime: r, name: name, record: rec, tree: r.tree(name), strain: gauge,
		done: make(chan struct{}), installing: make(chan struct{}, 1), network: network{asking: make(chan struct{}, 1)},
		processes: map[string]*Process{}, sockets: map[io.Closer]bool{},
	}
}

// Started is when the container began, under whichever daemon.
func (c *Container) Started() time.Time { return c.record.Started }

// Foreign reports whether the guest is of a release that this one cannot work with, and
// whether anything still runs under it. Such a container can only be stopped or released.
func (c *Container) Foreign() (foreign, busy bool) {
	if !c.foreign {
		return false, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.processes {
		c.collect(p)
	}
	return true, len(c.processes) > 0
}

// Done is closed when the guest has ended or been let go. If that comes
// unasked, call Stop to clear up.
func (c *Container) Done() <-chan struct{} { return c.done }

// Stop asks every process to end, kills those that do not, and removes all of
// the container but its home directory.
func (c *Container) Stop() error {
	c.finish.Do(func() {
		c.leaving.Store(true)
		// A guest that is stopping starts nothing more, so should this daemon die, the next must not adopt it.
		_ = os.Remove(filepath.Join(c.runtime.dir(c.name), recordFile))
		// Closing also frees a Send that the guest is not reading.
		impatient := time.AfterFunc(stopGrace, func() { c.guest.Close() })
		defer impatient.Stop()
		_ = c.guest.Send(wire.Request{Stop: true})
		<-c.done
		c.installing <- struct{}{} // the installer ends with done, and clears up after itself first
		c.stopErr = c.destroy()
		<-c.installing
	})
	return c.stopErr
}

// Release lets go of the container and leaves it running for Adopt.
func (c *Container) Release() {
	c.finish.Do(func() {
		c.leaving.Store(true)
		c.guest.Close()
		<-c.done
	})
}

func (c *Container) destroy() error {
	err := c.runtime.destroy(c.name)
	if c.init != nil {
		_ = c.init.Signal(unix.SIGKILL)
		if err == nil {
			_, _ = c.init.Wait()
		} else {
			go c.init.Wait() //nolint:errcheck // it ends only when its stuck processes do
		}
	}
	return err
}

// listen hands the guest's events to their processes until the guest ends or misbehaves.
func (c *Container) listen() {
	for {
		var event wire.Event
		fds, err := c.guest.Receive(&event)
		if err == nil && c.foreign {
			wire.CloseAll(fds)
		} else if err != nil || !c.deliver(event, fds) {
			wire.CloseAll(fds)
			break
		}
	}
	c.disconnect()
}

// disconnect closes what the daemon holds of the container, except the streams of its processes.
func (c *Container) disconnect() {
	if c.guest != nil {
		c.guest.Close()
	}
	for socket := range c.forgetAll() {
		socket.Close()
	}
	close(c.done)
}

// forgetAll ends the watch over the sessions, and returns the sockets that were open.
func (c *Container) forgetAll() map[io.Closer]bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.processes {
		p.vanish()
	}
	sockets := c.sockets
	c.processes, c.sockets = nil, nil
	c.watch.stop()
	c.strain.Close()
	return sockets
}

// deliver takes over fds, or returns false for an event that nothing asked for.
func (c *Container) deliver(event wire.Event, fds []int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case event.Started != nil:
		p := c.processes[event.Started.ID]
		if p == nil || p.answered {
			return false
		}
		p.answered = true
		p.answer <- answer{*event.Started, fds}
		return true
	case event.Exited != nil && len(fds) == 0:
		p := c.processes[event.Exited.ID]
		if p != nil && !p.answered {
			return false
		}
		if p == nil || p.exited { // given up on when its start failed
			return true
		}
		p.meter.AtLeast(event.Exited.CPU)
		p.exit = c.describeExit(p, event.Exited.Status)
		c.ended(p)
		return true
	}
	return false
}

// ended notes that a session's first process is over. Others may live on in its cgroup. c.mu is held.
func (c *Container) ended(p *Process) {
	p.exited = true
	close(p.done)
	c.collect(p)
}

// collect forgets an ended session if its last process has gone. c.mu is held.
func (c *Container) collect(p *Process) {
	if p.exited && c.processes[p.id] == p && p.removeGroup() {
		delete(c.processes, p.id)
		p.vanish()
		c.letGo(p)
	}
}
