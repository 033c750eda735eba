package container

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/execnotify"
	"github.com/berth-ssh/berth/container/internal/rootfs"
	"github.com/berth-ssh/berth/container/internal/wire"
)

const (
	// maxHeld leaves half of a container's slots to the execs that are answered at once.
	maxHeld = execnotify.Slots / 2
	// holdInterval paces the look at a held process. The kernel does not announce its end, or a signal to it.
	holdInterval = 50 * time.Millisecond
	// sayTimeout bounds the wait for the guest to have written a line.
	sayTimeout = time.Second
	// maxListed is more names than fit in one command's arguments.
	maxListed = 1 << 20
)

// noUserNamespace explains an error that programs blame on the kernel's settings.
const noUserNamespace = "berth: a program asked for a user namespace, to make a sandbox of its own. This workspace is a sandbox already, " +
	"and allows none; turn the program's off, as with `codex --sandbox danger-full-access` or `chromium --no-sandbox`"

// errGateTaken is the kernel's refusal of a second seccomp listener. WSL puts one on every process in its mirrored mode.
var errGateTaken = &SpecError{"berth runs under another program's seccomp listener, so it cannot install its gate; " +
	"on WSL, set networkingMode=nat in .wslconfig and run `wsl --shutdown`, and elsewhere start berth outside that sandbox"}

// ErrInterrupted ends a hold that someone at a terminal has interrupted, as with Ctrl-C.
var ErrInterrupted = errors.New("interrupted")

// Helper is the path of the `berth` command inside a container. It needs Serve: it copies the first
// pipe to its output, and then the second to its standard error, up to a line "exit CODE".
const Helper = rootfs.Helper

// Exec is a program that a process wants to start. The process waits until
// exactly one of Allow, Refuse and Serve is called, from any goroutine.
type Exec struct {
	// Path is as the process gave it. A search of PATH asks once for each directory.
	Path string
	Args []string
	Dir  string

	process *Process
	call    *execnotify.Call
}

// Guard has judge called with each exec in a Gated process and its descendants,
// one at a time, until the last of them is gone. They wait until it is called.
func (p *Process) Guard(judge func(*Exec)) {
	if p.gate == nil {
		return
	}
	handle := func(call *execnotify.Call) {
		if call.WantsUserNamespace() {
			(&Exec{process: p, call: call}).Say(noUserNamespace)
			call.Fail(unix.EPERM)
			return
		}
		path, args, err := call.Read()
		if errno, failed := errors.AsType[syscall.Errno](err); failed {
			call.Fail(errno)
			return
		}
		judge(&Exec{Path: path, Args: args, Dir: execnotify.Dir(call.Thread()), process: p, call: call})
	}
	go func() {
		for _, call := range p.unanswered {
			handle(call)
		}
		for {
			call, err := p.gate.Next()
			if err != nil {
				break
			}
			handle(call)
		}
		p.container.mu.Lock()
		defer p.container.mu.Unlock()
		p.container.collect(p)
	}()
}

// Allow lets the program start.
func (e *Exec) Allow() { e.call.Continue() }

// Refuse ends the process with an exit code, as if the program had run. A terminal's
// login shell only sees its exec fail, so that it goes on after `exec PROGRAM`.
func (e *Exec) Refuse(code int) {
	if caller, err := e.call.Caller(); err == nil && caller.ID == e.process.leader() && strings.HasPrefix(strings.Join(caller.Args(), " "), "-") {
		e.call.Fail(unix.EPERM)
	} else {
		e.call.Exit(code)
	}
}

// Say writes a line to the process's standard error, dim if that is a terminal.
// It reports whether that is a terminal, or the Stdout or Stderr of the Process.
func (e *Exec) Say(line string) (delivered bool) {
	stderr, err := e.call.Borrow(unix.Stderr)
	if err != nil {
		return false
	}
	_, notTerminal := unix.IoctlGetTermios(stderr, unix.TCGETS)
	delivered = notTerminal == nil || e.process.reads(stderr)
	written, signal, err := os.Pipe()
	if err == nil {
		defer written.Close()
		err = control(signal, func(fd int) error { return e.process.container.guest.Send(wire.Request{Say: []byte(line)}, stderr, fd) })
		signal.Close()
	}
	unix.Close(stderr)
	if err == nil {
		_ = written.SetReadDeadline(time.Now().Add(sayTimeout))
		_, _ = written.Read(make([]byte, 1))
	}
	return delivered
}

// Hold is for an exec that will wait long. The context ends when the process has
// gone or been told to, or with the cause ErrInterrupted or ErrStopped. Call release
// before the answer. The error is a *LimitError when too many are held already.
func (e *Exec) Hold() (ctx context.Context, release func(), err error) {
	c := e.process.container
	if c.held.Add(1) > maxHeld {
		c.held.Add(-1)
		return nil, nil, &LimitError{"held programs", fmt.Sprint(maxHeld)}
	}
	ctx, end := context.WithCancelCause(context.Background())
	onTerminal := e.call.OnTerminal()
	go func() {
		defer c.held.Add(-1)
		ticker := time.NewTicker(holdInterval)
		defer ticker.Stop()
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-c.done:
				end(ErrStopped)
			case <-ticker.C:
				if cause := e.abandoned(onTerminal); cause != nil {
					end(cause)
				}
			}
		}
	}()
	return ctx, func() { end(nil) }, nil
}

// abandoned says why nothing should wait for the process any more. Ctrl-C kills most
// processes outright, and only the parent learns the signal; so on a terminal, any
// death counts as that unless the terminal itself was closed.
func (e *Exec) abandoned(onTerminal bool) error {
	signal := e.call.Signalled()
	waiting := e.call.Waiting()
	p := e.process
	switch {
	case waiting && signal == 0:
		return nil
	case p.container.leaving.Load():
		return ErrStopped
	case signal == unix.SIGINT, !waiting && onTerminal && (p.terminal == nil || !p.closed.Load()):
		return ErrInterrupted
	}
	return context.Canceled
}

// List returns the names in a directory, as the process sees it. It follows no link.
func (e *Exec) List(dir string) []string { return e.call.List(dir, maxListed) }

// Resolve returns where a path of the process's leads, once its links are followed. It is "" if nothing is there.
func (e *Exec) Resolve(path string) string {
	if !strings.HasPrefix(path, "/") {
		path = e.Dir + "/" + path
	}
	return e.call.Resolve(path)
}

// Serve lets the program start with the reading ends of two pipes as its descriptors 8 and 9,
// and returns the writing ends. The caller closes them. On an error the exec fails.
func (e *Exec) Serve() (pipes [2]*os.File, err error) {
	const first = 8
	for i := 0; i < len(pipes) && err == nil; i++ {
		var theirs int
		if pipes[i], theirs, err = openPipe(true, e.process.container.hostID(wire.UID), false); err == nil {
			err = e.call.Lend(theirs, first+i)
			unix.Close(theirs)
		}
	}
	if err != nil {
		pipes[0].Close()
		pipes[1].Close()
		e.call.Fail(unix.EAGAIN)
		return pipes, err
	}
	e.Allow()
	return pipes, nil
}
