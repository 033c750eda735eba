package sshd

import (
	"io"
	"net"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// idleRead is the size of the buffer with which a quiet connection waits.
const idleRead = 4 << 10

// read is conn.Read. On a quiet connection it does not tell Go's scheduler of the system call, which cannot
// block: that would first wake the runtime's monitor thread, and so add a good part to what a key costs.
// A busy one does tell it, since the monitor is what preempts.
func read(conn *net.TCPConn, p []byte) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil || len(p) == 0 || len(p) > idleRead {
		return conn.Read(p)
	}
	var n uintptr
	var errno unix.Errno
	err = raw.Read(func(fd uintptr) bool {
		for errno = unix.EINTR; errno == unix.EINTR; {
			n, _, errno = unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)))
		}
		return errno != unix.EAGAIN
	})
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, os.NewSyscallError("read", errno)
	case n == 0:
		return 0, io.EOF
	}
	return int(n), nil
}
