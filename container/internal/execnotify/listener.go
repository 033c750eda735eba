// Package execnotify is the daemon's end of the gate's seccomp filter: it receives
// each execve of a session, reads it from the waiting process, and answers.
package execnotify

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// alertMilliseconds is how long after a call a thread waits in the kernel for the next. The kernel then wakes it on the caller's own
// processor, which is quicker than Go's poller. Until the call is received, a signal to the caller can fail it with EINTR.
const alertMilliseconds = 20

// Listener receives the calls of one session. One goroutine calls Next.
type Listener struct {
	file   *os.File
	raw    syscall.RawConn
	ledger *Ledger
}

// Listen takes over fd, which came out of a container and so may be anything.
func Listen(fd int, ledger *Ledger) (*Listener, error) {
	if name, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", fd)); name != "anon_inode:seccomp notify" || unix.SetNonblock(fd, true) != nil {
		unix.Close(fd)
		return nil, errors.New("the guest sent something other than a seccomp listener")
	}
	// From Linux 6.6, this hands the CPU straight back and forth. Only speed depends on it.
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	l := &Listener{file: os.NewFile(uintptr(fd), "gate"), ledger: ledger}
	var err error
	l.raw, err = l.file.SyscallConn()
	return l, err
}

// File is the listener itself.
func (l *Listener) File() *os.File { return l.file }

// Close interrupts Next. Calls that wait go on waiting for as long as another copy of the listener is open.
func (l *Listener) Close() error { return l.file.Close() }

// Next returns the next call, which must be answered. It fails once the
// listener is closed or the session's last process is gone.
func (l *Listener) Next() (*Call, error) {
	for {
		if err := l.wait(); err != nil {
			return nil, err
		}
		slot := l.ledger.take()
		err := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(slot))
		if err == nil {
			return &Call{notification: *slot, listener: l, slot: slot}, nil
		}
		l.ledger.give(slot)
		if !errors.Is(err, unix.ENOENT) { // which means that the process was killed meanwhile
			return nil, err
		}
	}
}

// wait returns when a call is there. Receiving would otherwise block, whatever the descriptor's flags.
func (l *Listener) wait() error {
	var events int16
	poll := func(fd uintptr, milliseconds int) bool {
		fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		for {
			// The kernel reports a signal in the middle of this poll as POLLERR.
			if _, err := unix.Poll(fds, milliseconds); err == nil && fds[0].Revents&unix.POLLERR == 0 {
				events = fds[0].Revents
				return events != 0
			}
		}
	}
	if err := l.raw.Control(func(fd uintptr) { poll(fd, alertMilliseconds) }); err != nil {
		return err
	}
	for events == 0 {
		if l.raw.Read(func(fd uintptr) bool { return poll(fd, 0) }) == nil {
			break
		}
		// Go's poller holds such a POLLERR against the descriptor until the next event.
		if err := l.raw.Control(func(fd uintptr) { poll(fd, 100) }); err != nil {
			return err
		}
	}
	if events&unix.POLLIN == 0 {
		return io.EOF
	}
	return nil
}

func (l *Listener) ioctl(request uintptr, argument unsafe.Pointer) error {
	errno := unix.EINTR
	for errno == unix.EINTR {
		if err := l.raw.Control(func(fd uintptr) {
			_, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(argument))
		}); err != nil {
			return os.ErrClosed
		}
	}
	if errno != 0 {
		return errno
	}
	return nil
}
