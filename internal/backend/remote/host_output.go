package remote

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/link"
	"github.com/berth-ssh/berth/internal/scrollback"
	"github.com/berth-ssh/berth/internal/terminal"
)

// maxPiece is the most output in one answer.
const maxPiece = 256 << 10

// spool keeps a process's output in the pod, without its secrets. The server's copy has the same sequence numbers.
// While a server reads, the output waits for it. While none can, that of a lasting process goes on, and the oldest is dropped.
type spool struct {
	process *hosted
	buffer  *scrollback.Buffer
	log     *terminal.Log

	mu sync.Mutex
	// server has asked for the output from taken on.
	server *link.Peer
	taken  int64
	// ended is set after the last byte, and closed once no server will ask again.
	ended, closed bool
	changed       chan struct{}
}

func newSpool(p *hosted, server *link.Peer, isTerminal bool) *spool {
	s := &spool{process: p, buffer: p.Output(), server: server, changed: make(chan struct{})}
	s.log, _ = s.buffer.Acquire() // its maker still holds it
	go s.pump(isTerminal)         // it ends with the process's output
	return s
}

func (s *spool) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *spool) state() (server *link.Peer, taken int64, ended, closed bool, changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.server, s.taken, s.ended, s.closed, s.changed
}

func (s *spool) pump(isTerminal bool) {
	defer s.buffer.Close()
	stdout, intake := s.process.Streams().Stdout, s.buffer.Intake
	for ended := false; !ended; s.change(func() { s.ended = ended }) {
		s.awaitRoom()
		var deadline time.Time
		if isTerminal && intake.Holding() {
			deadline = time.Now().Add(scrollback.EchoPatience)
		}
		_ = stdout.SetReadDeadline(deadline) // fails only once closed, and then so does the read
		if _, err := intake.Fill(io.LimitReader(stdout, s.buffer.Step)); err != nil {
			intake.Flush()
			ended = !errors.Is(err, os.ErrDeadlineExceeded)
		}
	}
}

func (s *spool) awaitRoom() {
	for {
		server, taken, _, closed, changed := s.state()
		if _, end := s.log.Bounds(); closed || end-taken <= s.buffer.Step {
			return
		}
		var broken <-chan struct{}
		s.process.host.locked(func() {
			if s.process.lasting {
				broken = server.Broken()
			}
		})
		select {
		case <-changed:
		case <-broken:
			return
		}
	}
}

// read waits for output from since on.
func (s *spool) read(ctx context.Context, server *link.Peer, since int64) (piece, error) {
	if s == nil {
		return piece{}, scrollback.ErrNotKept
	}
	s.change(func() { s.server, s.taken = server, since })
	for {
		_, _, ended, closed, changed := s.state()
		if _, end := s.log.Bounds(); end > since || ended || closed {
			data := make([]byte, min(max(end-since, 0), maxPiece))
			n, from := s.log.Read(data, since)
			return piece{from, data[:n], (ended || closed) && from+int64(n) >= end}, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return piece{}, context.Cause(ctx)
		}
	}
}

// copyTo gives a new server all that is kept, with the screen.
func (s *spool) copyTo(server *link.Peer, id uint32) error {
	stream, err := server.Take(id)
	if err != nil {
		return err
	}
	defer stream.Close()
	if s == nil {
		return scrollback.ErrNotKept
	}
	_, err = s.log.WriteTo(stream)
	return err
}

func (s *spool) resize(size backend.Size) {
	if s != nil {
		s.log.Resize(size.Screen())
	}
}

func (s *spool) close() {
	if s != nil {
		s.change(func() { s.closed = true })
		s.buffer.Remove()
		s.buffer.Release()
	}
}
