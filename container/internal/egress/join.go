package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// halfOpenFor is how long a connection may be silent once one end has finished.
// There is no telling that end from one that has gone, which must not hold a place for good.
const halfOpenFor = 10 * time.Minute

// reset closes a connection so that its peer sees a failure, and not an orderly end.
func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	conn.Close()
}

// join moves data both ways until both ends have finished, one fails or ctx ends. It closes both.
func join(ctx context.Context, a, b *net.TCPConn) {
	for _, conn := range []*net.TCPConn{a, b} {
		// Should the daemon be killed, a download that is cut short must not look complete.
		_ = conn.SetLinger(0)
		defer func() {
			_ = conn.SetLinger(-1)
			conn.Close()
		}()
	}
	abort := func() {
		reset(a)
		reset(b)
	}
	defer context.AfterFunc(ctx, abort)()
	var halfOpen atomic.Bool
	pass := func(to, from *net.TCPConn) {
		for {
			n, err := pending(from)
			if err != nil {
				abort()
				return
			}
			if n == 0 {
				_ = to.CloseWrite()
				break
			}
			// This splices, and holds a pipe only while there is data to move.
			if _, err := io.CopyN(to, from, int64(n)); err != nil {
				break // the other direction still delivers what that end has sent, and then finds it gone
			}
			if halfOpen.Load() {
				_ = from.SetReadDeadline(time.Now().Add(halfOpenFor))
			}
		}
		halfOpen.Store(true)
		_ = to.SetReadDeadline(time.Now().Add(halfOpenFor))
	}
	var other sync.WaitGroup
	other.Go(func() { pass(a, b) })
	pass(b, a)
	other.Wait()
}

// pending waits until there is something to read, and returns how much. It is 0 at the end of the stream.
func pending(conn *net.TCPConn) (n int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	waitErr := raw.Read(func(fd uintptr) bool {
		n, _ = unix.IoctlGetInt(int(fd), unix.SIOCINQ)
		if n > 0 {
			err = nil
			return true
		}
		var next [1]byte
		n, _, err = unix.Recvfrom(int(fd), next[:], unix.MSG_PEEK|unix.MSG_DONTWAIT)
		return !errors.Is(err, unix.EAGAIN)
	})
	return n, errors.Join(waitErr, err)
}
