package sshd

import (
	"errors"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// gatherAfter is how much a client sends between two tries at gathering, each of which may cost it gatherPatience.
	gatherAfter    = 4 << 20
	gatherBytes    = 448 << 10
	gatherPatience = 2 * time.Millisecond
)

// gatherer reads a fast upload several packets at a time. Otherwise each packet
// wakes three goroutines and a program, which costs about as much as decrypting it.
type gatherer struct {
	conn *net.TCPConn
	// streak counts the bytes since the client last kept a gathering read waiting.
	streak int
}

func (g *gatherer) Read(p []byte) (int, error) {
	gathering := g.streak >= gatherAfter
	if gathering {
		_ = g.conn.SetReadDeadline(time.Now().Add(gatherPatience))
	}
	n, err := g.conn.Read(p)
	if gathering && errors.Is(err, os.ErrDeadlineExceeded) {
		g.streak = 0
		setOption(g.conn, unix.SOL_SOCKET, unix.SO_RCVLOWAT, 1)
		_ = g.conn.SetReadDeadline(time.Time{})
		return g.Read(p)
	}
	if !gathering {
		g.streak += n
		if g.streak >= gatherAfter {
			setOption(g.conn, unix.SOL_SOCKET, unix.SO_RCVLOWAT, gatherBytes)
		}
	}
	return n, err
}
