package container

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/execnotify"
)

// AfterExit has f called when the process that makes the exec has ended, or the container has. Call it before the answer.
// f gets nil if there is no telling how it ended.
func (e *Exec) AfterExit(f func(*Exit)) error {
	caller, err := e.call.Caller()
	if err != nil {
		return err
	}
	fd, err := unix.PidfdOpen(caller.ID, unix.PIDFD_NONBLOCK)
	if err != nil {
		return err
	}
	c, process := e.process.container, os.NewFile(uintptr(fd), "process")
	if !e.call.Waiting() || !c.own(process) {
		process.Close()
		return ErrStopped
	}
	go func() {
		raw, _ := process.SyscallConn() // fails only for a nil file
		var exit *Exit
		_ = raw.Read(func(fd uintptr) bool {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			if ready > 0 {
				exit = exitOf(caller, int(fd))
			}
			return ready > 0
		})
		c.disown(process)
		process.Close()
		f(exit)
	}()
	return nil
}

// exitOf is for a process that has ended, and is another's child. Until its parent has waited for it,
// /proc has its status. After that its pidfd has, from Linux 6.15 on.
func exitOf(process execnotify.Process, pidfd int) *Exit {
	now, _ := execnotify.ReadProcess(process.ID)
	status := now.Ended
	if status == nil || now.Started != process.Started {
		info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
		if unix.IoctlPidfdInfo(pidfd, &info) != nil || info.Mask&unix.PIDFD_INFO_EXIT == 0 {
			return nil
		}
		status = new(unix.WaitStatus(info.Exit_code))
	}
	return new(exitFrom(syscall.WaitStatus(*status)))
}
