package remote

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"sync"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/bulk"
	"github.com/berth-ssh/berth/internal/link"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/scrollback"
)

var errNoProcess = errors.New("the process has ended")

// hosted is a process, for as long as it runs or a server may ask about it.
type hosted struct {
	backend.Process
	host *Host
	id   string
	// trusts says that it was given the authority of the credentials.
	trusts bool
	// spool is nil unless its output is kept.
	spool *spool
	// guarding starts the gate.
	guarding sync.Once

	// The host's mutex guards the rest.
	// unwatch stops the wait for the end of the server that started it.
	unwatch         func() bool
	note            []byte
	lasting, closed bool
	screen          backend.Screen
	// guardian is the server that judges its execs, or nil. guarded is closed when that changes.
	guardian *link.Peer
	guarded  chan struct{}
	// untold counts the execs that passed while there was no server to tell.
	untold backend.Passed
}

func (v *visit) processHandlers() []link.Handler {
	return []link.Handler{
		inContainer(v.Host, launch, v.launch),
		follow.Handle(v.follow),
		inOrder(v, keepNote, func(p *hosted, n note) error {
			v.locked(func() { p.note, p.lasting = n.Note, n.Lasting })
			return nil
		}),
		inOrder(v, guard, v.guard),
		inOrder(v, shut, (*hosted).shut),
		inOrder(v, signal, (*hosted).signal),
		inOrder(v, resize, (*hosted).resize),
		kill.Handle(func(_ context.Context, id string) (none, error) {
			if p := v.process(id); p != nil {
				return none{}, p.Kill()
			}
			return none{}, nil
		}),
		about(v, modes, func(p *hosted) (m inputModes, err error) {
			m.Echo, m.Canonical, err = p.Modes()
			return m, err
		}),
		about(v, foreground, func(p *hosted) (backend.Foreground, error) { return p.Foreground(), nil }),
		about(v, effort, func(p *hosted) (backend.Effort, error) { return p.Effort(), nil }),
		about(v, reader, func(p *hosted) (string, error) { return p.Reader(), nil }),
		on(v, typeKeys, func(ctx context.Context, p *hosted, keys []byte) (int, error) { return p.Type(ctx, keys) }),
		on(v, readOutput, func(ctx context.Context, p *hosted, since int64) (piece, error) {
			return p.spool.read(ctx, v.server, since)
		}),
		on(v, copyOutput, func(_ context.Context, p *hosted, stream uint32) (none, error) {
			return none{}, p.spool.copyTo(v.server, stream)
		}),
	}
}

func (h *Host) process(id string) (p *hosted) {
	h.locked(func() { p = h.processes[id] })
	return p
}

// inOrder passes over a process that has been forgotten.
func inOrder[Q any](v *visit, m link.Method[of[Q], none], f func(*hosted, Q) error) link.Handler {
	return m.InOrder(func(q of[Q]) error {
		if p := v.process(q.ID); p != nil {
			return f(p, q.Value)
		}
		return nil
	})
}

func on[Q, A any](v *visit, m link.Method[of[Q], A], f func(context.Context, *hosted, Q) (A, error)) link.Handler {
	return m.Handle(func(ctx context.Context, q of[Q]) (a A, err error) {
		if p := v.process(q.ID); p != nil {
			return f(ctx, p, q.Value)
		}
		return a, errNoProcess
	})
}

func about[A any](v *visit, m link.Method[string, A], f func(*hosted) (A, error)) link.Handler {
	return m.Handle(func(_ context.Context, id string) (a A, err error) {
		if p := v.process(id); p != nil {
			return f(p)
		}
		return a, errNoProcess
	})
}

func (c command) unpack() (unpacked backend.Command, err error) {
	s := c.Session
	unpacked = backend.Command{
		ID: s.ID, Shell: s.Shell, Login: s.Login, SFTP: s.SFTP, Text: s.Text, ReadOnly: s.ReadOnly, FileTool: s.FileTool, Env: s.Env,
		Author: s.Author, Terminal: s.Terminal, Root: s.Root, Subroot: s.Subroot, Dir: s.Dir,
	}
	if o := c.Output; o != nil {
		unpacked.Output = &scrollback.Options{Capacity: o.Capacity, Screen: o.Screen, Secrets: redact.New(o.Secrets), OnDisk: o.OnDisk}
	}
	if c.Authority != nil {
		unpacked.Authority, err = x509.ParseCertificate(c.Authority)
	}
	return unpacked, err
}

func (v *visit) launch(_ context.Context, box backend.Container, c command) (_ none, err error) {
	var streams [2]*link.Stream
	defer func() {
		for _, stream := range streams {
			if err != nil && stream != nil {
				stream.Close()
			}
		}
	}()
	for i := 0; i < len(streams) && c.Output == nil; i++ {
		if streams[i], err = v.server.Take(c.Streams[i]); err != nil {
			return none{}, err
		}
	}
	command, err := c.unpack()
	if err != nil {
		return none{}, err
	}
	p := &hosted{host: v.Host, id: command.ID, trusts: command.Authority != nil, guarded: make(chan struct{})}
	p.Process, err = box.Start(command)
	if err != nil {
		return none{}, err
	}
	if c.Output != nil {
		p.spool = newSpool(p, v.server, command.Terminal != nil)
	} else {
		p.connect(streams[0], streams[1])
	}
	v.locked(func() { v.processes[p.id], p.unwatch = p, context.AfterFunc(v.server.Context(), p.loseServer) })
	go func() {
		<-p.Gone()
		p.forgetIfOver()
	}()
	return none{}, nil
}

// connect moves the bytes of a command on pipes. Each goroutine ends with its pipe or its stream.
func (p *hosted) connect(main, errs *link.Stream) {
	pipes := p.Streams()
	go func() {
		_ = bulk.Copy(pipes.Stdin, main) // the server hears of a failure by the close
		pipes.Stdin.Close()
		_ = main.CloseRead()
	}()
	pass := func(to *link.Stream, from io.Reader) {
		_ = bulk.Copy(to, from)
		_ = to.CloseWrite()
	}
	context.AfterFunc(main.Refusal(), func() { pipes.Stdout.Close() })
	go pass(main, pipes.Stdout)
	go func() {
		pass(errs, pipes.Stderr)
		errs.Close()
	}()
}

// follow tells of the first process's end, and returns when the last has gone.
func (v *visit) follow(ctx context.Context, id string) (none, error) {
	p := v.process(id)
	if p == nil {
		return none{}, nil
	}
	exit, err := p.Wait()
	if err != nil {
		return none{}, err
	}
	exited.Notify(ctx, v.server, finish{exit, p.Effort()})
	select {
	case <-p.Gone():
	case <-ctx.Done():
	}
	return none{}, nil
}

func (p *hosted) signal(s signalling) error {
	if s.Foreground {
		return p.SignalForeground(s.Signal)
	}
	return p.Signal(s.Signal)
}

func (p *hosted) resize(size backend.Size) error {
	p.spool.resize(size)
	return p.Resize(size)
}

func (p *hosted) shut(how shutting) error {
	switch how {
	case drain:
		p.Drain()
	case closeInput:
		if stdin := p.Streams().Stdin; stdin != nil {
			stdin.Close()
		}
	case closeOutput:
		p.CloseOutput()
		first := false
		p.host.locked(func() { first, p.closed = !p.closed, true })
		if first {
			p.spool.close()
		}
		p.forgetIfOver()
	}
	return nil
}

// loseServer is what a daemon's end does to a process on one machine: unless it was handed over, its streams close.
func (p *hosted) loseServer() {
	lasting := false
	p.host.locked(func() { lasting = p.lasting })
	if !lasting {
		_ = errors.Join(p.shut(closeInput), p.shut(closeOutput))
	}
}

func (p *hosted) forgetIfOver() {
	p.host.locked(func() {
		if p.closed && isClosed(p.Gone()) {
			delete(p.host.processes, p.id)
			p.unwatch()
		}
	})
}
