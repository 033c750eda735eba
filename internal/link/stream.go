package link

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"
)

// refuseStream says that nobody reads a stream any more, which yamux has no word for.
const refuseStream Method[uint32, None] = "link.refuse"

var longAgo = time.Unix(1, 0)

// Stream is bytes in both directions, each of which is closed apart. The server opens one, and names its ID in a call.
type Stream struct {
	peer  *Peer
	inner *yamux.Stream
	// refusal ends when the other end no longer reads.
	refusal context.Context
	refuse  context.CancelFunc

	// reading is held during a read.
	reading           sync.Mutex
	atEnd             atomic.Bool
	noReads, noWrites atomic.Bool
}

func (p *Peer) addStream(inner *yamux.Stream) *Stream {
	s := &Stream{peer: p, inner: inner}
	s.refusal, s.refuse = context.WithCancel(p.ctx)
	p.locked(func() {
		p.streams[inner.StreamID()] = s
		close(p.arrived)
		p.arrived = make(chan struct{})
	})
	return s
}

// Open is for the server. It waits only if hundreds of streams are still on their way.
func (p *Peer) Open() (*Stream, error) {
	inner, err := p.mux.OpenStream()
	if err != nil {
		return nil, ErrEnded
	}
	return p.addStream(inner), nil
}

// acceptStreams ends the link of a pod that opens one.
func (p *Peer) acceptStreams(isServer bool) {
	defer p.Close()
	for {
		inner, err := p.mux.AcceptStream()
		if err != nil || isServer {
			return
		}
		p.addStream(inner)
	}
}

// Take returns the stream that the server has opened, which has arrived or is about to.
func (p *Peer) Take(id uint32) (s *Stream, err error) {
	for {
		var arrived chan struct{}
		p.locked(func() { s, arrived = p.streams[id], p.arrived })
		if s != nil {
			return s, nil
		}
		select {
		case <-arrived:
		case <-p.ctx.Done():
			return nil, ErrEnded
		case <-time.After(greetingPatience):
			return nil, errors.New("the stream has been closed")
		}
	}
}

func (p *Peer) refused(id uint32) error {
	var s *Stream
	p.locked(func() { s = p.streams[id] })
	if s != nil {
		s.refuse()
		_ = s.CloseWrite()
	}
	return nil
}

// ID names the stream to the other end.
func (s *Stream) ID() uint32 { return s.inner.StreamID() }

// Refusal ends when the other end no longer reads, or the link has ended.
func (s *Stream) Refusal() context.Context { return s.refusal }

func (s *Stream) Read(p []byte) (int, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.noReads.Load() {
		return 0, os.ErrClosed
	}
	n, err := s.inner.Read(p)
	switch {
	case err == nil:
	case s.noReads.Load():
		err = os.ErrClosed
	case errors.Is(err, yamux.ErrTimeout):
		err = os.ErrDeadlineExceeded
	default:
		s.atEnd.Store(true)
		err = io.EOF
	}
	return n, err
}

// SetReadDeadline is for the reader.
func (s *Stream) SetReadDeadline(at time.Time) error {
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.noReads.Load() {
		return os.ErrClosed
	}
	return s.inner.SetReadDeadline(at)
}

func (s *Stream) Write(p []byte) (int, error) {
	n, err := s.inner.Write(p)
	if err != nil {
		err = syscall.EPIPE
	}
	return n, err
}

// CloseWrite sends the end of output.
func (s *Stream) CloseWrite() error {
	if !s.noWrites.Swap(true) {
		s.inner.Close()
		s.forgetIfClosed()
	}
	return nil
}

// CloseRead interrupts a Read, and makes the other end's writes fail.
func (s *Stream) CloseRead() error {
	if s.noReads.Swap(true) {
		return nil
	}
	s.forgetIfClosed()
	if s.atEnd.Load() {
		return nil
	}
	_ = s.inner.SetReadDeadline(longAgo)
	go func() { // it ends when the other end has heard, or with the link
		refuseStream.Notify(s.peer.ctx, s.peer, s.ID())
		s.reading.Lock() // once the interrupted Read has returned
		_ = s.inner.SetReadDeadline(time.Time{})
		s.reading.Unlock()
		_, _ = io.Copy(io.Discard, s.inner)
	}()
	return nil
}

// Close closes both directions.
func (s *Stream) Close() error { return errors.Join(s.CloseRead(), s.CloseWrite()) }

func (s *Stream) forgetIfClosed() {
	if s.noReads.Load() && s.noWrites.Load() {
		s.refuse()
		s.peer.locked(func() { delete(s.peer.streams, s.ID()) })
	}
}
