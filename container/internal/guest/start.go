package guest

import (
	"errors"
	"os"
	"path"
	"slices"
	"syscall"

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
		_ = c.daemon.Send(wire.Event{Started: &answer})
	}
	if g.stopping || len(c.fds) == 0 {
		fail(syscall.ESHUTDOWN)
		return
	}

	attr := syscall.ProcAttr{Sys: &syscall.SysProcAttr{
		Setsid:      true,
		Credential:  &syscall.Credential{Uid: wire.UID, Gid: wire.GID},
		UseCgroupFD: true,
		CgroupFD:    c.fds[0],
	}}
	for _, variable := range c.Start.Env {
		attr.Env = append(attr.Env, string(variable))
	}
	for _, fd := range c.fds[1:] {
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
		attr.Files = []uintptr{tty.Fd(), tty.Fd(), tty.Fd()}
		attr.Env = append(attr.Env, "SSH_TTY="+tty.Name())
		attr.Sys.Setctty = true
	}

	pid, err := startProgram(c.Start, attr)
	if err != nil {
		tty.Close()
		fail(err)
		return
	}
	g.children[pid] = child{id: c.Start.ID, daemon: c.daemon, tty: tty}
	_ = c.daemon.Send(wire.Event{Started: &answer}, attached...)
}

// startProgram starts a builtin, or the first shell that the user can run. As in OpenSSH,
// a home directory that cannot be entered gives a session in /, so that it can be mended.
func startProgram(request *wire.Start, attr syscall.ProcAttr) (pid int, err error) {
	env := attr.Env
	err = syscall.ENOENT
	for _, attr.Dir = range []string{wire.Home, "/"} {
		if request.Builtin != "" {
			if pid, err = syscall.ForkExec("/proc/self/exe", []string{request.Builtin}, &attr); unusable(err) {
				continue
			}
			return pid, err
		}
		for _, shell := range request.Shells {
			argv := []string{path.Base(shell), "-c", string(request.Text)}
			if request.Login {
				argv = []string{"-" + path.Base(shell)}
			}
			attr.Env = slices.Concat(env, []string{"SHELL=" + shell})
			pid, err = syscall.ForkExec(shell, argv, &attr)
			if !unusable(err) {
				return pid, err
			}
		}
	}
	return 0, err
}

func unusable(err error) bool {
	var errno syscall.Errno
	return errors.As(err, &errno) && slices.Contains(
		[]syscall.Errno{syscall.ENOENT, syscall.EACCES, syscall.ENOEXEC, syscall.ENOTDIR, syscall.ELOOP}, errno)
}
