package container

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// Command is a shell to start as the workspace's user, in the home directory.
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
	// Terminal asks for a PTY in place of pipes.
	Terminal *Terminal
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

// Start starts a command. The error is a *LimitError when a limit leaves no room for it.
func (c *Container) Start(command Command) (*Process, error) {
	if !filepath.IsLocal(command.ID) || filepath.Base(command.ID) != command.ID {
		return nil, fmt.Errorf("%q is not a process ID", command.ID)
	}
	return c.start(command.request(), func(p *Process) ([]int, error) {
		if command.Terminal != nil {
			return nil, nil
		}
		return p.openPipes(c.record.FirstID + wire.UID)
	})
}

// start has the guest start a process. streams returns its standard streams, which start closes.
func (c *Container) start(request *wire.Start, streams func(*Process) ([]int, error)) (*Process, error) {
	p := c.newProcess(request.ID)
	group, err := c.register(p)
	if err != nil {
		return nil, err
	}
	ends, err := streams(p)
	theirs := append([]int{group}, ends...)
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
		if !p.exited {
			c.ended(p)
		}
		return nil, err
	}
	return p, nil
}

// register makes the session's cgroup under the lock, so that none appears behind a stop.
func (c *Container) register(p *Process) (group int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.processes == nil {
		return -1, ErrStopped
	}
	if group, err = p.group.Create(c.record.FirstID); err == nil {
		c.track(p)
	}
	return group, err
}

func (command Command) request() *wire.Start {
	request := &wire.Start{ID: command.ID, Login: command.Login, Text: []byte(command.Text)}
	if command.Shell != "" {
		request.Shells = append(request.Shells, command.Shell)
	}
	request.Shells = append(request.Shells, "/bin/bash", "/bin/sh")

	env := map[string]string{
		"HOME": wire.Home, "USER": wire.User, "LOGNAME": wire.User, "LANG": "C.UTF-8",
		"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
	}
	maps.Copy(env, command.Env)
	if command.SFTP {
		request.Builtin, env["GOMAXPROCS"] = wire.SFTP, "2" // its threads count against the process limit
	}
	delete(env, "SHELL") // the guest sets it to the shell that started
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
