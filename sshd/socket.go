package sshd

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/bulk"
)

// smallRead is above any packet of a handshake.
const smallRead = 2 << 10

// socket is a client's TCP connection as the SSH library sees it.
type socket struct {
	net.Conn
	in gatherer
	// writeTimeout ends a connection whose client has stopped reading.
	writeTimeout time.Duration
	received     func(n int)
	// heard is set by every read, and cleared by the keepalive.
	heard atomic.Bool
	// prompt is set once the client sends without delay, as it does when it has a terminal.
	prompt atomic.Bool
	// writes joins what x/crypto sends in two or three pieces for each packet.
	writes *bulk.Writer
	reads  *bulk.Reader
	// readAhead and sentAhead are what greet has done in the library's place.
	readAhead []byte
	sentAhead int
}

func (s *socket) Read(p []byte) (int, error) {
	if len(s.readAhead) == 0 {
		s.readAhead = nil
		return s.reads.Read(p)
	}
	n := copy(p, s.readAhead)
	s.readAhead = s.readAhead[n:]
	return n, nil
}

// wire is the socket below its buffers.
type wire struct{ *socket }

func (s wire) Read(p []byte) (int, error) {
	n, err := s.in.Read(p)
	if n > 0 {
		s.heard.Store(true)
		s.received(n)
	}
	// Until a session starts, OpenSSH's client holds back a small packet while
	// one is unacknowledged. A delayed ACK would cost each login two waits of 40 ms.
	if n > 0 && n < smallRead && !s.prompt.Load() {
		setOption(s.in.conn, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1)
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	sent := min(s.sentAhead, len(p))
	s.sentAhead -= sent
	n, err := s.writes.Write(p[sent:])
	return sent + n, err
}

// Write closes the connection if it takes too long, since its caller may have moved on.
func (s wire) Write(p []byte) (int, error) {
	_ = s.SetWriteDeadline(time.Now().Add(s.writeTimeout))
	n, err := s.Conn.Write(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		s.Close()
	}
	return n, err
}

// cork sends what is written until uncork in one piece, so that the client wakes once.
func (s *socket) cork() (uncork func()) {
	setOption(s.in.conn, unix.IPPROTO_TCP, unix.TCP_CORK, 1)
	return func() { setOption(s.in.conn, unix.IPPROTO_TCP, unix.TCP_CORK, 0) }
}

// SetDeadline does nothing: gliderlabs calls it around every read and write to erase all deadlines.
func (s *socket) SetDeadline(time.Time) error { return nil }

// setOption is for options that a connected TCP socket always takes.
func setOption(conn *net.TCPConn, level, option, value int) {
	control(conn, func(fd int) { _ = unix.SetsockoptInt(fd, level, option, value) })
}

// control does nothing once conn is closed.
func control(conn *net.TCPConn, f func(fd int)) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { f(int(fd)) })
	}
}
