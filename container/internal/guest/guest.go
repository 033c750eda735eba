// Package guest is PID 1 of a container. It starts sessions' processes for the
// daemon and reaps whatever ends. It outlives any one daemon.
package guest

import (
	"errors"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// listenerFD is the socket that daemons connect to. It has no name inside the container.
const listenerFD = 3

// call is a request with its descriptors and the daemon that sent it.
type call struct {
	wire.Request
	fds    []int
	daemon *wire.Conn
}

// child is a process that a daemon asked for.
type child struct {
	id     string
	daemon *wire.Conn
	// tty stays open while the process lives, so that the master reports no
	// end when the process merely closes its standard streams.
	tty *os.File
}

// guest is confined to the goroutine that runs serve.
type guest struct {
	children map[int]child
	stopping bool
}

// Run returns when the daemon has asked for a stop and every process has ended.
func Run() error {
	result := make(chan error)
	offMainThread(func() { result <- run() })
	return <-result
}

// offMainThread gives f a thread of its own that does not lead the process.
// Children inherit per-thread state from it: the capability bounding set, the
// signal mask, and on cgroup v1 the groups. The leader must stay out of those
// groups, because the OOM killer chooses among leaders.
func offMainThread(f func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			f()
			return
		}
		offMainThread(f)
		select {}
	}()
}

func run() error {
	file := os.NewFile(listenerFD, "listener")
	listener, err := net.FileListener(file)
	file.Close()
	if err != nil {
		return err
	}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)

	hello := wire.Hello{Version: wire.Version}
	if err := harden(); err != nil {
		hello.Error = err.Error()
	}
	calls := make(chan call)
	failed := make(chan error, 1)
	go func() { failed <- accept(listener, hello, calls) }()

	g := guest{children: map[int]child{}}
	for {
		select {
		case err := <-failed:
			return err
		case c := <-calls:
			if err := g.handle(c); err != nil {
				return err
			}
		case <-exits:
		}
		if none := g.reap(); none && g.stopping {
			return nil
		}
	}
}

// accept serves one daemon after another.
func accept(listener net.Listener, hello wire.Hello, calls chan<- call) error {
	for {
		socket, err := listener.Accept()
		if err != nil {
			return err
		}
		daemon := wire.New(socket.(*net.UnixConn))
		err = daemon.Send(wire.Event{Hello: &hello})
		if hello.Error != "" {
			return errors.New(hello.Error)
		}
		for err == nil {
			c := call{daemon: daemon}
			if c.fds, err = daemon.Receive(&c.Request); err == nil {
				calls <- c
			}
		}
		daemon.Close()
	}
}

// handle returns an error only when the guest cannot safely go on.
func (g *guest) handle(c call) error {
	defer wire.CloseAll(c.fds)
	switch {
	case c.Enter != nil:
		for _, tasks := range c.fds {
			if _, err := unix.Write(tasks, []byte("0")); err != nil {
				return os.NewSyscallError("enter the sessions' cgroup", err)
			}
		}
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
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WALL, nil)
		if pid <= 0 {
			return errors.Is(err, syscall.ECHILD)
		}
		if child, ok := g.children[pid]; ok {
			delete(g.children, pid)
			// A daemon that has gone has already recorded the session as lost.
			_ = child.daemon.Send(wire.Event{Exited: &wire.Exited{ID: child.id, Status: status}})
			child.tty.Close()
		}
	}
}
