package execnotify

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Call is one execve that waits for its answer. End it with exactly one of Continue, Fail, Exit and Leave.
type Call struct {
	notification
	listener *Listener
	slot     *notification
}

// Thread is the host's ID of the calling thread. It names that thread only while the call is Waiting.
func (c *Call) Thread() int { return int(c.thread) }

// Waiting reports whether the caller is still there and unanswered.
func (c *Call) Waiting() bool {
	return c.listener.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)) == nil
}

// WantsUserNamespace reports whether the call is no exec, but a clone or an unshare with CLONE_NEWUSER. Such a call must never Continue.
func (c *Call) WantsUserNamespace() bool {
	return c.number != unix.SYS_EXECVE && c.number != unix.SYS_EXECVEAT
}

// Read returns the program's path and its arguments. The error is the one that the kernel would give.
func (c *Call) Read() (path string, args []string, err error) {
	pathAt, argsAt := c.argumentList[0], c.argumentList[1]
	if c.number == unix.SYS_EXECVEAT {
		pathAt, argsAt = c.argumentList[1], c.argumentList[2]
	}
	m := newMemory(c.Thread())
	defer m.release()
	if path, err = m.text(pathAt); err != nil {
		return "", nil, err
	}
	if path == "" && c.number == unix.SYS_EXECVEAT { // fexecve
		path, _ = os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", c.thread, int32(c.argumentList[0])))
	}
	args, err = m.texts(argsAt)
	return path, args, err
}

// Continue lets the call go ahead.
func (c *Call) Continue() {
	c.answer(0, unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE)
	c.Leave()
}

// Fail makes the call return an error.
func (c *Call) Fail(errno syscall.Errno) {
	c.answer(errno, 0)
	c.Leave()
}

// Leave gives no answer. The call waits for the next daemon.
func (c *Call) Leave() { c.listener.ledger.give(c.slot) }

func (c *Call) answer(errno syscall.Errno, flags uint32) {
	response := struct {
		id    uint64
		value int64
		error int32
		flags uint32
	}{id: c.id, error: -int32(errno), flags: flags}
	_ = c.listener.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)) // fails only if nobody waits for it
}

// Exit makes the caller exit with code, as if the program had run. A mere error
// would have the shell add a complaint of its own, and execvp try the rest of
// PATH. A process that a debugger has already attached to gets EPERM instead.
func (c *Call) Exit(code int) {
	runtime.LockOSThread() // a tracee belongs to one thread
	defer runtime.UnlockOSThread()
	defer c.Leave()
	thread := c.Thread()
	if !c.Waiting() || unix.PtraceSeize(thread) != nil {
		c.answer(unix.EPERM, 0)
		return
	}
	same := c.Waiting() // so its ID had not passed to another
	_ = unix.PtraceInterrupt(thread)
	c.answer(unix.EPERM, 0)
	var status unix.WaitStatus
	for {
		if _, err := unix.Wait4(thread, &status, unix.WALL, nil); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	if !status.Stopped() {
		return
	}
	var registers unix.PtraceRegs
	if same && unix.PtraceGetRegs(thread, &registers) == nil && registers.PC() == c.instruction {
		callExit(&registers, uint64(code))
		_ = unix.PtraceSetRegs(thread, &registers)
	}
	if unix.PtraceDetach(thread) != nil { // killed meanwhile; its parent hears of that only through us
		_, _ = unix.Wait4(thread, nil, unix.WALL, nil)
	}
}

// Lend gives the caller a copy of fd under this number, which survives the exec.
func (c *Call) Lend(fd, number int) error {
	request := struct {
		id                            uint64
		flags, source, target, fdFlag uint32
	}{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SETFD, source: uint32(fd), target: uint32(number)}
	return c.listener.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}

// Borrow returns a copy of one of the caller's descriptors.
func (c *Call) Borrow(number int) (fd int, err error) {
	status, err := readStatus(c.Thread())
	if err != nil {
		return -1, err
	}
	process, err := unix.PidfdOpen(status.process, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(process)
	if !c.Waiting() {
		return -1, unix.ESRCH
	}
	return unix.PidfdGetfd(process, number, 0)
}
