package guest

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// start runs a Start request and answers it.
func (g *guest) start(c call) {
	answer := wire.Started{ID: c.Start.ID}
	var attached []int
	fail := func(err error) {
		if !errors.As(err, &answer.Errno) {
			answer.Errno = syscall.EINVAL
		}
		_ = g.daemon.Send(wire.Event{Started: &answer})
	}
	if g.stopping || len(c.fds) == 0 {
		fail(syscall.ESHUTDOWN)
		return
	}

	attr := syscall.ProcAttr{Sys: &syscall.SysProcAttr{Setsid: true}}
	if !isUser() {
		attr.Sys.Credential = &syscall.Credential{Uid: wire.UID, Gid: wire.GID}
	}
	streams := c.fds
	if c.Start.Tag == 0 {
		attr.Sys.UseCgroupFD, attr.Sys.CgroupFD, streams = true, c.fds[0], c.fds[1:]
	}
	for _, variable := range c.Start.Env {
		attr.Env = append(attr.Env, string(variable))
	}
	for _, fd := range streams {
		attr.Files = append(attr.Files, uintptr(fd))
	}
	var tty *os.File
	if c.Start.Terminal != nil {
		master, slave, err := openTerminal(c.Start.Terminal)
		if err != nil {
			answer.NoTerminal = true
			fail(err)
			return
		}
		defer master.Close()
		tty, attached = slave, []int{int(master.Fd())}
		attr.Files = append([]uintptr{tty.Fd(), tty.Fd(), tty.Fd()}, attr.Files...)
		attr.Env = append(attr.Env, "SSH_TTY="+tty.Name())
		attr.Sys.Setctty = true
	}

	pid, err := startTagged(c.Start, attr)
	if err != nil {
		tty.Close()
		fail(err)
		return
	}
	s := &session{tty: tty, files: map[string]int{}}
	g.sessions[c.Start.ID], g.children[pid] = s, child{c.Start.ID, s}
	_ = g.daemon.Send(wire.Event{Started: &answer}, attached...)
}

// startTagged gives a process its tag from its first moment: the guest wears that for the fork.
func startTagged(request *wire.Start, attr syscall.ProcAttr) (pid int, err error) {
	if request.Tag != 0 {
		if err := unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: request.Tag, Max: unix.RLIM_INFINITY}); err != nil {
			return 0, err
		}
		defer unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}) //nolint:errcheck // as above, it worked
	}
	return startProgram(request, attr)
}

// startProgram starts berth itself. As in OpenSSH, a home directory that cannot
// be entered gives a session in /, so that it can be mended.
func startProgram(request *wire.Start, attr syscall.ProcAttr) (pid int, err error) {
	var args []string
	for _, arg := range request.Args {
		args = append(args, string(arg))
	}
	for _, attr.Dir = range []string{wire.Home, "/"} {
		if pid, err = syscall.ForkExec("/proc/self/exe", args, &attr); !errors.Is(err, syscall.EACCES) && !errors.Is(err, syscall.ENOENT) {
			break
		}
	}
	return pid, err
}
