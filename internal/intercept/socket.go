package intercept

import (
	"net"
	"time"

	"github.com/berth-ssh/berth/internal/bulk"
)

// socket goes under TLS, which makes a system call for each 16 KiB. In a large transfer those would take more time than all else.
type socket struct {
	net.Conn
	reader *bulk.Reader
	writer *bulk.Writer
	// linger is how long the other end gets to read what still waits for it, once the socket is closed.
	linger time.Duration
}

func newSocket(conn net.Conn, linger time.Duration) socket {
	return socket{conn, bulk.NewReader(conn), bulk.NewWriter(conn), linger}
}

func (s socket) Read(p []byte) (int, error)  { return s.reader.Read(p) }
func (s socket) Write(p []byte) (int, error) { return s.writer.Write(p) }

// SetWriteDeadline allows for what waits. TLS sets a deadline as it closes, when it takes all else for sent.
func (s socket) SetWriteDeadline(t time.Time) error {
	if !t.IsZero() {
		t = t.Add(s.linger)
	}
	return s.Conn.SetWriteDeadline(t)
}

// Close first sends what waits. To end the socket at once, close the connection below it.
func (s socket) Close() error {
	_ = s.SetWriteDeadline(time.Now())
	s.writer.Flush()
	return s.Conn.Close()
}
