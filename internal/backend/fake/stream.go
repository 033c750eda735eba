package fake

import (
	"context"
	"io"
	"os"
	"time"
)

// stream is a backend.Stream. One goroutine reads it and sets its deadline.
type stream struct {
	unread <-chan string
	// writing ends when no more is written, and open when the stream is closed.
	writing, open context.Context
	drain, close  context.CancelFunc

	rest     string
	deadline <-chan time.Time
}

func newStream(writer context.Context, unread <-chan string) *stream {
	s := &stream{unread: unread}
	s.writing, s.drain = context.WithCancel(writer)
	s.open, s.close = context.WithCancel(context.Background())
	return s
}

func (s *stream) Read(p []byte) (int, error) {
	for s.rest == "" {
		select {
		case s.rest = <-s.unread:
		case <-s.open.Done():
			return 0, os.ErrClosed
		case <-s.deadline:
			return 0, os.ErrDeadlineExceeded
		case <-s.writing.Done():
			if len(s.unread) == 0 {
				return 0, io.EOF
			}
		}
	}
	n := copy(p, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}

func (s *stream) SetReadDeadline(at time.Time) error {
	s.deadline = nil
	if !at.IsZero() {
		s.deadline = time.After(time.Until(at))
	}
	return nil
}

func (s *stream) Close() error {
	s.close()
	return nil
}
