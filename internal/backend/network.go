package backend

import (
	"io"
	"net"
	"time"
)

// Conn is a connection inside a container. It is closed when the container stops.
type Conn interface {
	io.ReadWriteCloser
	// CloseWrite sends the end of output, and leaves the other direction open.
	CloseWrite() error
	RemoteAddr() net.Addr
}

// Listener accepts connections inside a container.
type Listener interface {
	// Port is the TCP port that was bound.
	Port() int
	// Done is closed when the listener is, by Close or because the container stopped.
	Done() <-chan struct{}
	// Close stops listening. Accepted connections go on.
	Close()
}

// Denial counts the refusals of one lookup or connection.
type Denial struct {
	// Port is 0 for a lookup.
	Host   string
	Port   uint16
	Reason string
	// Entry is what allow_hosts lacks, or "" if no entry would help.
	Entry string
	Count int
	Last  time.Time
}
