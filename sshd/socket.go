package sshd

import (
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// smallRead is above any packet of a handshake.
const smallRead = 2 << 10

// socket is a client's TCP connection as the SSH library sees it.
type socket struct {
	net.Conn
	raw syscall.RawConn
	// writeTimeout ends a connection whose client has stopped reading.
	writeTimeout time.Duration
	received     func(n int)
	// heard is set by every read, and cleared by the keepalive.
	heard atomic.Bool
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if n > 0 {
		s.heard.Store(true)
		s.received(n)
	}
	// Until a session starts, OpenSSH's client holds back a small packet while
	// one is unacknowledged. A delayed ACK would cost each login two waits of 40 ms.
	if n > 0 && n < smallRead && s.raw != nil {
		_ = s.raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	_ = s.SetWriteDeadline(time.Now().Add(s.writeTimeout))
	return s.Conn.Write(p)
}

// SetDeadline does nothing: gliderlabs calls it around every read and write to erase all deadlines.
func (s *socket) SetDeadline(time.Time) error { return nil }
