package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/scrollback"
)

// mirror is the backend.Stream of a process whose output the pod keeps. What is read from it goes into the server's own Buffer.
type mirror struct {
	process *process
	buffer  *scrollback.Buffer
	ctx     context.Context
	cancel  context.CancelFunc
	pieces  chan piece

	// The reader alone uses the rest.
	unread   []byte
	deadline time.Time
}

func (p *process) mirrorInto(buffer *scrollback.Buffer) {
	m := &mirror{process: p, buffer: buffer, pieces: make(chan piece)}
	m.ctx, m.cancel = context.WithCancel(p.c.peer.Context())
	p.mirror, p.streams = m, backend.Streams{Stdin: keptInput{p}, Stdout: m}
	log, _ := buffer.Acquire() // its maker still holds it
	defer buffer.Release()
	_, end := log.Bounds()
	go m.fetch(end)
}

func (p *process) Output() *scrollback.Buffer {
	if p.mirror == nil {
		return nil
	}
	return p.mirror.buffer
}

func (p *process) ResumeOutput(options scrollback.Options) error {
	if !p.lasting {
		return scrollback.ErrNotKept
	}
	buffer, err := p.copyOutput(redacted(options))
	if errors.Is(inWords(err), backend.ErrStopped) { // which says nothing of the output
		return fmt.Errorf("%w: %w", syscall.ECONNRESET, err)
	}
	if err == nil {
		p.mirrorInto(buffer)
	}
	return err
}

func (p *process) copyOutput(options scrollback.Options) (*scrollback.Buffer, error) {
	stream, err := p.c.peer.Open()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	copied := make(chan error, 1)
	go func() {
		_, err := copyOutput.Call(p.c.life, p.c.peer, of[uint32]{p.id, stream.ID()})
		if err != nil {
			stream.Close()
		}
		copied <- p.c.stopped(err)
	}()
	return scrollback.Copy(p.c.place.TaskOutput(p.id), options, stream, func() error {
		stream.Close()
		return <-copied
	})
}

// fetch stays one piece ahead of the reader.
func (m *mirror) fetch(since int64) {
	defer close(m.pieces)
	for last := false; !last; {
		next, err := readOutput.Call(m.ctx, m.process.c.peer, of[int64]{m.process.id, since})
		if err != nil {
			return
		}
		select {
		case m.pieces <- next:
			since, last = next.From+int64(len(next.Bytes)), next.Last
		case <-m.ctx.Done():
			return
		}
	}
}

func (m *mirror) Read(p []byte) (int, error) {
	for len(m.unread) == 0 {
		var late <-chan time.Time
		if !m.deadline.IsZero() {
			late = time.After(time.Until(m.deadline))
		}
		select {
		case next, more := <-m.pieces:
			if !more {
				return 0, io.EOF
			}
			m.skipTo(next.From)
			m.unread = next.Bytes
		case <-m.ctx.Done():
			return 0, io.EOF
		case <-late:
			return 0, os.ErrDeadlineExceeded
		}
	}
	n := copy(p, m.unread)
	m.unread = m.unread[n:]
	return n, nil
}

// skipTo keeps the sequence numbers in step, past what the pod has had to drop. All that was read before is in the buffer by now.
func (m *mirror) skipTo(from int64) {
	if log, err := m.buffer.Acquire(); err == nil {
		defer m.buffer.Release()
		log.SkipTo(from)
	}
}

func (m *mirror) SetReadDeadline(at time.Time) error {
	m.deadline = at
	return nil
}

func (m *mirror) Close() error {
	m.process.CloseOutput()
	return nil
}

func (m *mirror) stop() {
	if m != nil {
		m.cancel()
	}
}

// keptInput is the Stdin of such a process. Keys go by Type.
type keptInput struct{ process *process }

func (keptInput) Write([]byte) (int, error) { return 0, errors.ErrUnsupported }

func (k keptInput) Close() error {
	k.process.shut(closeInput)
	return nil
}
