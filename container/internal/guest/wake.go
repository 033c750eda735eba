package guest

// int watch_exits(void);
import "C"

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// exits is an eventfd that counts SIGCHLD.
type exits int

func watchExits() (exits, error) {
	fd, err := C.watch_exits()
	if fd < 0 {
		return -1, os.NewSyscallError("watch for exits", err)
	}
	return exits(fd), nil
}

// await returns when a child has ended or socket can be read, and says whether it can. It waits in the
// calling thread, and so bypasses Go's poller, whose thread would have to wake this one. socket must be blocking.
func (e exits) await(socket *os.File) (readable bool, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return false, err
	}
	fds := []unix.PollFd{{Fd: int32(e), Events: unix.POLLIN}, {Events: unix.POLLIN}}
	if err := raw.Control(func(fd uintptr) {
		fds[1].Fd = int32(fd)
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Poll(fds, -1)
		}
	}); err != nil {
		return false, err
	}
	if fds[0].Revents != 0 {
		var count [8]byte
		_, _ = unix.Read(int(e), count[:])
	}
	return fds[1].Revents != 0, err
}
