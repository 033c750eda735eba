package container

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/execnotify"
)

var errNoTerminal = errors.New("the process has no terminal")

// takeTerminal takes over fd, which the guest claims to be a PTY master.
func (p *Process) takeTerminal(fd int) error {
	var stat unix.Stat_t
	const ptmxMajor, ptmxMinor = 5, 2
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFCHR ||
		stat.Rdev != unix.Mkdev(ptmxMajor, ptmxMinor) || unix.SetNonblock(fd, true) != nil {
		unix.Close(fd)
		return errors.New("the guest sent something other than a terminal")
	}
	p.terminal = os.NewFile(uintptr(fd), "terminal")
	p.Stdin, p.Stdout = keyboard{p.terminal}, p.newOutput(p.terminal)
	return nil
}

// keyboard is a terminal's input, which has no end of its own.
type keyboard struct{ io.Writer }

func (keyboard) Close() error { return nil }

func (p *Process) controlTerminal(f func(fd int) error) error {
	if p.terminal == nil {
		return errNoTerminal
	}
	return control(p.terminal, f)
}

// Resize sets the size of the terminal.
func (p *Process) Resize(size Size) error {
	return p.controlTerminal(func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ,
			&unix.Winsize{Row: size.Rows, Col: size.Cols, Xpixel: size.Width, Ypixel: size.Height})
	})
}

// Type writes to the terminal, and gives up on a full one when ctx ends. One goroutine at a time may call it.
func (p *Process) Type(ctx context.Context, keys []byte) (n int, err error) {
	err = p.controlTerminal(func(fd int) error {
		n, _ = unix.Write(fd, keys)
		return nil
	})
	n = max(n, 0)
	if err != nil || n == len(keys) {
		return n, err
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = p.terminal.SetWriteDeadline(time.Unix(1, 0))
		close(interrupted)
	})
	more, err := p.terminal.Write(keys[n:])
	if !stop() {
		<-interrupted
		_ = p.terminal.SetWriteDeadline(time.Time{})
	}
	return n + more, err
}

// Modes returns how the terminal now treats its input.
func (p *Process) Modes() (echo, canonical bool, err error) {
	err = p.controlTerminal(func(fd int) error {
		modes, err := unix.IoctlGetTermios(fd, unix.TCGETS)
		if err == nil {
			echo, canonical = modes.Lflag&unix.ECHO != 0, modes.Lflag&unix.ICANON != 0
		}
		return err
	})
	return echo, canonical, err
}

// terminalID asks the terminal for a host PID. It returns 0 if there is none.
func (p *Process) terminalID(request uint) (id int) {
	_ = p.controlTerminal(func(fd int) error {
		n, err := unix.IoctlGetUint32(fd, request)
		if err == nil {
			id = int(n)
		}
		return err
	})
	return id
}

func (p *Process) leader() int { return p.terminalID(unix.TIOCGSID) }

// Foreground is the program that has a terminal.
type Foreground struct {
	// Job says that it is not the first process.
	Job  bool
	Args []string
	Dir  string
}

// Foreground describes the program that has the terminal, as far as that can be told.
func (p *Process) Foreground() Foreground {
	group, leader := p.terminalID(unix.TIOCGPGRP), p.leader()
	f := Foreground{Job: group != leader, Args: execnotify.Process{ID: group}.Args(), Dir: execnotify.Dir(group)}
	if f.Dir == "" { // the first program of a pipeline has ended
		f.Dir = execnotify.Dir(leader)
	}
	return f
}

// SignalForeground signals the job that has the terminal, as a key would. With no terminal it is Signal.
func (p *Process) SignalForeground(signal syscall.Signal) error {
	if group := p.terminalID(unix.TIOCGPGRP); group > 1 {
		return unix.Kill(-group, signal)
	}
	return p.Signal(signal)
}
