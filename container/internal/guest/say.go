package guest

import (
	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

const (
	// maxSaying bounds the threads that streams which nobody reads can hold.
	maxSaying = 16
	// sayPatience is how many milliseconds a full stream gets to make room.
	sayPatience = 500
)

// say writes a line of berth's own to fds[0], and then closes all of fds. The
// guest does it since the workspace chose that file, and the daemon is the host's root.
func (g *guest) say(line []byte, fds []int) {
	if len(fds) == 0 {
		return
	}
	select {
	case g.saying <- struct{}{}:
	default:
		wire.CloseAll(fds)
		return
	}
	go func() {
		defer func() { <-g.saying }()
		defer wire.CloseAll(fds)
		text := string(line) + "\n"
		if modes, err := unix.IoctlGetTermios(fds[0], unix.TCGETS); err == nil {
			end := "\r\n"
			if modes.Oflag&(unix.OPOST|unix.ONLCR) == unix.OPOST|unix.ONLCR {
				end = "\n"
			}
			text = "\x1b[2m" + string(line) + "\x1b[0m" + end
		}
		for {
			n, err := unix.Poll([]unix.PollFd{{Fd: int32(fds[0]), Events: unix.POLLOUT}}, sayPatience)
			if n > 0 {
				_, _ = unix.Write(fds[0], []byte(text))
			}
			if err != unix.EINTR {
				return
			}
		}
	}()
}
