// Package guest is PID 1 of a container. It starts sessions' processes for the
// daemon and reaps whatever ends. It outlives any one daemon.
package guest

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// listenerFD is the socket that daemons connect to. It has no name inside the container.
const listenerFD = 3

// call is a request with its descriptors.
type call struct {
	wire.Request
	fds []int
}

// guest is confined to the goroutine in run.
type guest struct {
	// socket is that of the daemon, and nil between two.
	socket   *os.File
	daemon   *wire.Conn
	sessions map[string]*session
	// children names the session of each first process that runs.
	children map[int]child
	saying   chan struct{}
	stopping bool
}

type child struct {
	id string
	*session
}

// run returns when the daemon has asked for a stop and every process has ended.
func run() error {
	unix.CloseOnExec(listenerFD)
	listener := os.NewFile(listenerFD, "listener")
	exits, err := watchExits()
	if err != nil {
		return err
	}
	hello := wire.Hello{Version: wire.Version}
	if err := harden(); err != nil {
		hello.Error = err.Error()
	}

	g := guest{sessions: map[string]*session{}, children: map[int]child{}, saying: make(chan struct{}, maxSaying)}
	for due := uint64(firstTidy); ; {
		if g.socket == nil {
			err = g.accept(exits, listener, hello)
		} else {
			err = g.serve(exits)
		}
		if err != nil {
			return err
		}
		running := len(g.children)
		if none := g.reap(); none && g.stopping {
			return nil
		}
		if len(g.children) < running {
			due = tidy(due) // nobody waits for the guest now
		}
	}
}

// accept greets the next daemon, unless a child ends first.
func (g *guest) accept(exits exits, listener *os.File, hello wire.Hello) error {
	if readable, err := exits.await(listener); !readable {
		return err
	}
	fd, _, err := unix.Accept4(listenerFD, unix.SOCK_CLOEXEC)
	if err == nil {
		err = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, new(unix.NsecToTimeval(int64(wire.SendTimeout))))
	}
	if err != nil {
		return os.NewSyscallError("accept", err)
	}
	g.socket = os.NewFile(uintptr(fd), "daemon")
	g.greet(wire.New(g.socket), hello)
	if hello.Error != "" {
		return errors.New(hello.Error)
	}
	return nil
}

// serve handles the daemon's next request or its going, unless a child ends first.
func (g *guest) serve(exits exits) error {
	readable, err := exits.await(g.socket)
	if readable {
		var c call
		if c.fds, err = g.daemon.Receive(&c.Request); err == nil {
			return g.handle(c)
		}
	}
	if err != nil {
		g.socket.Close()
		g.socket = nil
	}
	return nil
}

// handle returns an error only when the guest cannot safely go on.
func (g *guest) handle(c call) error {
	switch {
	case c.Keep != nil:
		g.keep(c.Keep, c.fds)
		return nil
	case c.Say != nil:
		g.say(c.Say, c.fds)
		return nil
	}
	defer wire.CloseAll(c.fds)
	switch {
	case c.Network != nil:
		openNetwork(c.Network, c.fds)
	case c.Forget != "":
		g.forget(c.Forget)
	case c.Enter != nil:
		return enter(c.Enter, c.fds)
	case c.RunDirs != nil:
		makeRunDirs(c.RunDirs)
	case c.Start != nil:
		g.start(c)
	case c.Signal != nil:
		for pid, child := range g.children {
			if child.id == c.Signal.ID {
				_ = unix.Kill(-pid, c.Signal.Signal)
			}
		}
	case c.Stop:
		g.stopping = true
		// An interactive shell ignores SIGTERM, and many servers reload on SIGHUP.
		for _, sig := range []syscall.Signal{unix.SIGHUP, unix.SIGTERM, unix.SIGCONT} {
			_ = unix.Kill(-1, sig)
		}
	}
	return nil
}

// reap collects ended processes, orphans included, and reports whether none is left.
func (g *guest) reap() (none bool) {
	for {
		var status syscall.WaitStatus
		var used syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WALL, &used)
		if pid <= 0 {
			return errors.Is(err, syscall.ECHILD)
		}
		if child, ok := g.children[pid]; ok {
			delete(g.children, pid)
			child.status = &status // for the next daemon, if this one has gone
			if g.sessions[child.id] != nil {
				_ = g.daemon.Send(wire.Event{Exited: &wire.Exited{ID: child.id, Status: status, CPU: time.Duration(used.Utime.Nano() + used.Stime.Nano())}})
			}
			child.tty.Close()
		}
	}
}
