package link

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/bulk"
)

const (
	// silence is how long a connection may leave bytes or probes unanswered before it counts as broken.
	silence = 8 * time.Second
	// readAhead spares a system call for each of TLS's 16 KiB records.
	readAhead = 64 << 10
)

// secured is a carrier with TLS.
type secured struct {
	*tls.Conn
	below *batched
}

func (s secured) Flush() error { return s.below.flush() }

// Close sends nothing, since a broken connection would hold that up. The wire has a goodbye of its own.
func (s secured) Close() error { return s.below.Close() }

// secure shakes hands. side is tls.Client or tls.Server. It takes over conn.
func secure(ctx context.Context, conn net.Conn, side func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config) (secured, error) {
	notice(conn)
	below := &batched{Conn: conn, reader: bufio.NewReaderSize(conn, readAhead)}
	s := secured{side(below, config), below}
	if err := s.HandshakeContext(ctx); err != nil {
		conn.Close()
		return s, err
	}
	below.holds = true
	return s, nil
}

// notice has the kernel find out that a connection is broken, so that an idle link costs the program nothing.
func notice(conn net.Conn) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return
	}
	_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Idle: silence, Interval: silence / 4})
	if raw, err := tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(silence.Milliseconds()))
		})
	}
}

// batched gathers the records of one frame into one write.
type batched struct {
	net.Conn
	reader *bufio.Reader
	// holds is set after the handshake.
	holds bool

	// mu guards the rest, since TLS can write an alert while it reads.
	mu     sync.Mutex
	buffer *[bulk.Size]byte
	filled int
}

func (b *batched) Read(p []byte) (int, error) { return b.reader.Read(p) }

func (b *batched) Write(p []byte) (int, error) {
	if !b.holds {
		return b.Conn.Write(p)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.buffer == nil {
		b.buffer = bulk.Borrow()
	}
	n := copy(b.buffer[b.filled:], p) // it holds twice the largest frame
	b.filled += n
	return n, nil
}

func (b *batched) flush() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.buffer == nil {
		return nil
	}
	_, err := b.Conn.Write(b.buffer[:b.filled])
	bulk.Return(b.buffer)
	b.buffer, b.filled = nil, 0
	return err
}
