package container

import (
	"io"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/berth-ssh/berth/container/internal/cgroup"
	"github.com/berth-ssh/berth/container/internal/execnotify"
	"github.com/berth-ssh/berth/container/internal/rlimitgroup"
	"github.com/berth-ssh/berth/container/internal/wire"
)

// Exit is how a process ended.
type Exit struct {
	// Code is meaningful when Signal is zero.
	Code       int
	Signal     syscall.Signal
	CoreDumped bool
	// Limit is set when the container ran into one during the process's life, and KilledByLimit when that ended it.
	Limit         *LimitError
	KilledByLimit bool
}

func exitFrom(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Signal: status.Signal(), CoreDumped: status.CoreDump()}
	}
	return Exit{Code: status.ExitStatus()}
}

// Process is a started command and everything that it starts in turn. Close it when done with its streams.
type Process struct {
	// Closing Stdin sends the end of input, and closing Stdout gives the writer
	// SIGPIPE. On a terminal the first does nothing, the second hangs up, and Stderr is nil.
	// Stdout also has the SetReadDeadline method of os.File.
	Stdin  io.WriteCloser
	Stdout io.ReadCloser
	Stderr io.ReadCloser

	container *Container
	id        string
	group     group
	terminal  *os.File
	outputs   []*output
	answer    chan answer
	done      chan struct{} // closed once exit is set
	gone      chan struct{}
	exit      Exit

	gate *execnotify.Listener
	// unanswered are the execs that an earlier daemon left waiting.
	unanswered []*execnotify.Call
	// marked is set once any of its processes has a mark, and lasting while the guest keeps its streams.
	marked, lasting, closed atomic.Bool
	// cpu, written and unmarked are what Effort found last, and writtenAt is cpu as it was then.
	cpu, written, unmarked, writtenAt atomic.Int64
	// meter stands in for them where there are no cgroups.
	meter rlimitgroup.Meter

	// The container's mutex guards these.
	answered, exited     bool
	launching            bool
	before               cgroup.Strain
	alone, killedForPids bool
}

func (c *Container) newProcess(id string) *Process {
	return &Process{
		container: c, id: id, group: c.group(id),
		answer: make(chan answer, 1), done: make(chan struct{}), gone: make(chan struct{}),
	}
}

// Wait returns when the first process has ended, or with ErrStopped when the container went first.
func (p *Process) Wait() (Exit, error) {
	select {
	case <-p.done:
	case <-p.container.done:
	}
	select {
	case <-p.done:
		return p.exit, nil
	default:
		return Exit{}, ErrStopped
	}
}

// Gone is closed when nothing that the command started is left, which for a daemon or tmux is long after Wait.
func (p *Process) Gone() <-chan struct{} { return p.gone }

// vanish is called once, when the container forgets the process.
func (p *Process) vanish() {
	close(p.gone)
	if p.gate != nil {
		p.gate.Close()
	}
}

// Signal signals the first process's group, as OpenSSH does.
func (p *Process) Signal(signal syscall.Signal) error {
	return p.container.guest.Send(wire.Request{Signal: &wire.Signal{ID: p.id, Signal: signal}})
}

// Kill ends every process that the command started, however it detached, and waits for them.
func (p *Process) Kill() error {
	err := p.group.Kill()
	p.container.mu.Lock()
	defer p.container.mu.Unlock()
	p.container.collect(p)
	return err
}

// Drain makes Stdout and Stderr end after what has been written so far, even if
// some process keeps them open.
func (p *Process) Drain() {
	for _, o := range p.outputs {
		o.drain()
	}
}

// Close closes the streams, which hangs up a terminal. It kills nothing.
func (p *Process) Close() {
	if p.Stdin != nil {
		p.Stdin.Close()
	}
	p.CloseOutput()
}

// CloseOutput is Close, except that input on a pipe stays open.
func (p *Process) CloseOutput() {
	for _, o := range p.outputs {
		o.Close()
	}
	if !p.closed.Swap(true) {
		p.container.mu.Lock()
		defer p.container.mu.Unlock()
		p.container.letGo(p)
	}
}
