package container

import (
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/execnotify"
	"github.com/berth-ssh/berth/container/internal/launch"
	"github.com/berth-ssh/berth/container/internal/wire"
)

// Command is a shell to start as the workspace's user.
type Command struct {
	// ID is letters and digits, and is never used twice in a container.
	ID string
	// Shell is used where the image has it; else /bin/bash, else /bin/sh.
	Shell string
	// Login asks for a login shell, and SFTP for berth's own file server, which needs
	// nothing of the image. Otherwise the shell runs Text.
	Login, SFTP bool
	Text        string
	// Env goes over the standard variables. Nothing of the daemon's is inherited.
	Env map[string]string
	// Authority is one that its programs are to trust, besides the usual ones. It needs CanTrust, and may be nil.
	Authority *x509.Certificate
	// Author is the name, in lower case, under which git commits where no other is set. It may be "".
	Author string
	// Terminal asks for a PTY in place of pipes.
	Terminal *Terminal

	// ReadOnly makes the file server refuse every change.
	ReadOnly bool
	// FileTool, with SFTP, starts the server of the daemon's file tools instead. ReadOnly does not apply to that.
	FileTool bool
	// Merged sends standard error to Stdout.
	Merged bool
	// Gated holds each exec for Guard.
	Gated bool
	// It starts in the last of these absolute paths that is set, else in the home directory.
	// Each must resolve within the one before. Root is made if it is missing.
	Root, Subroot, Dir string
}

// DirError says that a Command could not start in its directory.
type DirError struct {
	Dir string
	// Errno is 0 if Dir leads out of the directory that it must be within.
	Errno syscall.Errno
}

func (e *DirError) Error() string {
	if e.Errno == 0 {
		return fmt.Sprintf("%q leads out of its root", e.Dir)
	}
	return fmt.Sprintf("enter %q: %v", e.Dir, e.Errno)
}

// Terminal describes a PTY.
type Terminal struct {
	Size Size
	// Modes are keyed by the opcodes of RFC 4254, section 8.
	Modes map[uint8]uint32
}

// Size is a terminal's size in characters and in pixels.
type Size struct{ Rows, Cols, Width, Height uint16 }

// answer is the guest's reply to a start, with its descriptors.
type answer struct {
	wire.Started
	fds []int
}

// Start starts a command. The error is a *LimitError when a limit leaves no room for it, or a *DirError.
func (c *Container) Start(command Command) (*Process, error) {
	if !validID(command.ID) {
		return nil, fmt.Errorf("%q is not a process ID", command.ID)
	}
	c.refreshEtc()
	if command.Authority != nil {
		if err := c.fillTrust(command.Authority); err != nil {
			return nil, err
		}
	}
	var report *net.UnixConn
	p, err := c.start(command.request(c.environment(command)), func(p *Process) (theirs []int, err error) {
		p.beginLaunch()
		if command.Terminal == nil {
			if theirs, err = p.openPipes(c.hostID(wire.UID), command.Merged); err != nil {
				return theirs, err
			}
		}
		var fd int
		if report, fd, err = socketTo(); err == nil {
			theirs = append(theirs, fd)
		}
		return theirs, err
	})
	if report != nil {
		defer report.Close()
	}
	if err != nil {
		return nil, err
	}
	defer p.launched()
	if err := p.awaitLaunch(report, command); err != nil {
		_ = p.Kill()
		p.Close()
		return nil, err
	}
	return p, nil
}

func validID(id string) bool { return filepath.IsLocal(id) && filepath.Base(id) == id && id != "." }

// awaitLaunch hears how the process's first steps went, and takes its gate.
func (p *Process) awaitLaunch(socket *net.UnixConn, command Command) error {
	c := p.container
	var report [launch.ReportSize]byte
	_ = socket.SetReadDeadline(time.Now().Add(guestTimeout / 2)) // another session can stop it
	fds, _ := wire.New(socket).ReceiveRaw(report[:])
	step, cause := launch.ParseReport(report)
	if step == launch.Ready && command.Gated && len(fds) == 1 {
		gate, err := execnotify.Listen(fds[0], c.ledger)
		if err != nil {
			return err
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		p.gate = gate
		if c.processes[p.id] != p { // over already
			gate.Close()
		}
		return nil
	}
	wire.CloseAll(fds)
	switch {
	case step == launch.Ready && !command.Gated:
		return nil
	case step == launch.Root:
		return &DirError{command.Root, cause}
	case step == launch.Dir:
		return &DirError{command.Dir, cause}
	case step == launch.Subroot:
		return &DirError{command.Subroot, cause}
	case step == launch.Gate && cause == unix.EBUSY:
		return errGateTaken
	case step == launch.Gate:
		return fmt.Errorf("install the gate: %w", cause)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if limit := c.reached(p.before); limit != nil {
		return limit
	}
	return errors.New("the process was ended or stopped as it started")
}

// start has the guest start a process. streams returns its standard streams, which start closes.
func (c *Container) start(request *wire.Start, streams func(*Process) ([]int, error)) (*Process, error) {
	p := c.newProcess(request.ID)
	group, err := c.register(p, request)
	if err != nil {
		return nil, err
	}
	ends, err := streams(p)
	theirs := slices.Concat(group, ends)
	if err == nil {
		err = c.guest.Send(wire.Request{Start: request}, theirs...)
	}
	wire.CloseAll(theirs)
	if err == nil {
		err = p.awaitStart(request.Terminal != nil)
	}
	if err != nil {
		p.Close()
		c.mu.Lock()
		defer c.mu.Unlock()
		p.launching = false
		if !p.exited {
			c.ended(p)
		}
		return nil, err
	}
	return p, nil
}

// register makes the session's cgroup under the lock, so that none appears behind a stop.
func (c *Container) register(p *Process, request *wire.Start) (group []int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.processes == nil {
		return nil, ErrStopped
	}
	if c.foreign {
		return nil, ErrForeign
	}
	if group, err = c.createGroup(p, request); err == nil {
		c.track(p)
	}
	return group, err
}

func (command Command) request(env map[string]string) *wire.Start {
	plan := launch.Plan{Kind: launch.Command, Gated: command.Gated, Text: command.Text}
	plan.Root, plan.Subroot, plan.Dir = command.Root, command.Subroot, command.Dir
	if command.Shell != "" {
		plan.Programs = append(plan.Programs, command.Shell)
	}
	plan.Programs = append(plan.Programs, "/bin/bash", "/bin/sh")

	switch {
	case command.SFTP:
		plan.Kind, plan.Programs = wire.SFTP, []string{"/proc/self/exe"}
		if command.ReadOnly {
			plan.Kind = wire.ReadOnlySFTP
		}
		if command.FileTool {
			plan.Kind = wire.FileTool
		}
		env["GOMAXPROCS"] = "2" // its threads count against the process limit
	case command.Login:
		plan.Kind = launch.Login
	}
	delete(env, "SHELL") // the launch sets it to the shell that started

	request := &wire.Start{ID: command.ID}
	for _, arg := range plan.Args() {
		request.Args = append(request.Args, []byte(arg))
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		request.Env = append(request.Env, []byte(name+"="+env[name]))
	}
	if t := command.Terminal; t != nil {
		request.Terminal = &wire.Terminal{
			Rows: t.Size.Rows, Cols: t.Size.Cols, Width: t.Size.Width, Height: t.Size.Height, Modes: t.Modes,
		}
	}
	return request
}

func (p *Process) awaitStart(terminal bool) error {
	c := p.container
	// A session can hold the guest by stopping its child between fork and exec. Killing the child frees it.
	stuck := time.AfterFunc(guestTimeout/2, func() { _ = p.group.Kill() })
	defer stuck.Stop()
	dead := time.AfterFunc(guestTimeout, func() { c.guest.Close() })
	defer dead.Stop()

	var a answer
	select {
	case a = <-p.answer:
	case <-c.done:
		if len(p.answer) == 0 {
			return ErrStopped
		}
		a = <-p.answer
	}
	if a.Errno == 0 && terminal && len(a.fds) == 1 {
		return p.takeTerminal(a.fds[0])
	}
	wire.CloseAll(a.fds)
	switch {
	case a.Errno == 0 && terminal:
		return errors.New("the guest sent no terminal")
	case a.Errno == 0:
		return nil
	case a.NoTerminal && a.Errno == unix.ENOSPC:
		return &LimitError{"terminals", fmt.Sprint(maxTerminals)}
	case a.Errno == unix.EAGAIN:
		return c.pidsLimit()
	case a.Errno == unix.ENOMEM:
		return c.memoryLimit()
	case a.Errno == syscall.ESHUTDOWN:
		return ErrStopped
	}
	return fmt.Errorf("start the shell: %w", a.Errno)
}
