package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/link"
	"github.com/berth-ssh/berth/internal/scrollback"
)

// process is a backend.Adopted, and so a backend.Process too.
type process struct {
	c  *container
	id string
	// note is what an earlier server left, and lasting says that the streams were handed over.
	note    []byte
	lasting bool

	streams backend.Streams
	// pipes are those of a command whose output is not kept, and mirror is for the others.
	pipes  [2]*link.Stream
	mirror *mirror

	// exit is set before exited is closed.
	exit         backend.Exit
	exited, gone chan struct{}
	// effort is the last that the pod has told.
	effort atomic.Pointer[backend.Effort]

	// gate is set before guarded is closed. judging is held while it has an exec.
	gate    backend.Gate
	guarded chan struct{}
	judging sync.Mutex
	// briefing guards brief, which the pod has.
	briefing sync.Mutex
	brief    []byte
}

func (c *container) newProcess(id string) *process {
	return &process{c: c, id: id, exited: make(chan struct{}), gone: make(chan struct{}), guarded: make(chan struct{})}
}

func (c *container) process(id string) (p *process) {
	c.locked(func() { p = c.processes[id] })
	return p
}

func pack(c backend.Command) command {
	packed := command{Session: session{
		ID: c.ID, Shell: c.Shell, Login: c.Login, SFTP: c.SFTP, Text: c.Text, ReadOnly: c.ReadOnly, FileTool: c.FileTool, Env: c.Env,
		Author: c.Author, Terminal: c.Terminal, Root: c.Root, Subroot: c.Subroot, Dir: c.Dir,
	}}
	if o := c.Output; o != nil {
		packed.Output = &kept{o.Capacity, o.Screen, o.Secrets.Source().Secrets, o.OnDisk}
	}
	if c.Authority != nil {
		packed.Authority = c.Authority.Raw
	}
	return packed
}

func (c *container) Start(command backend.Command) (backend.Process, error) {
	c.tellHosts() // it may have a credential that is new
	p, packed := c.newProcess(command.ID), pack(command)
	var output *scrollback.Buffer
	var err error
	if command.Output != nil {
		output, err = scrollback.New(c.place.TaskOutput(p.id), redacted(*command.Output))
	} else {
		packed.Streams, err = p.openPipes()
	}
	if err == nil {
		_, err = launch.Call(c.life, c.peer, packed)
	}
	if err != nil {
		output.Close()
		p.closePipes()
		return nil, c.stopped(err)
	}
	if output != nil {
		p.mirrorInto(output)
	}
	p.follow()
	return p, nil
}

// redacted is for the server's copy of output, from which the pod has taken the secrets.
func redacted(options scrollback.Options) scrollback.Options {
	options.Secrets = nil
	return options
}

func (p *process) openPipes() (ids [2]uint32, err error) {
	for i := range p.pipes {
		if p.pipes[i], err = p.c.peer.Open(); err != nil {
			return ids, err
		}
		ids[i] = p.pipes[i].ID()
	}
	p.streams = backend.Streams{Stdin: input{p.pipes[0]}, Stdout: output{p.pipes[0]}, Stderr: p.pipes[1]}
	return ids, nil
}

// input and output are the two directions of one stream.
type (
	input  struct{ *link.Stream }
	output struct{ *link.Stream }
)

func (i input) Close() error  { return i.CloseWrite() }
func (o output) Close() error { return o.CloseRead() }

func (p *process) closePipes() {
	for _, pipe := range p.pipes {
		if pipe != nil {
			pipe.Close()
		}
	}
}

func (p *process) follow() {
	c := p.c
	c.locked(func() { c.processes[p.id] = p })
	go func() { // it ends with the last process, or with the container
		_, _ = follow.Call(c.life, c.peer, p.id, exited.InOrder(func(f finish) error {
			if !isClosed(p.exited) {
				p.exit = f.Exit
				p.effort.Store(&f.Effort)
				close(p.exited)
			}
			return nil
		}))
		c.locked(func() { delete(c.processes, p.id) })
		close(p.gone)
	}()
}

func (c *container) Adopted() (all []backend.Adopted) {
	var survivors []survivor
	c.locked(func() { survivors, c.survivors = c.survivors, nil })
	for _, s := range survivors {
		p := c.newProcess(s.ID)
		p.note, p.lasting = s.Note, s.Lasting
		p.follow()
		all = append(all, p)
	}
	return all
}

func (p *process) Note() []byte             { return p.note }
func (p *process) Streams() backend.Streams { return p.streams }
func (p *process) Gone() <-chan struct{}    { return p.gone }

// Effort is not Known while the pod cannot be asked.
func (p *process) Effort() (e backend.Effort) {
	var err error
	if !isClosed(p.gone) {
		if e, err = effort.Try(p.c.peer, patience, p.id); err == nil {
			p.effort.Store(&e)
		}
	}
	if last := p.effort.Load(); last != nil {
		e = *last
	}
	e.Known = e.Known && !errors.Is(err, link.ErrNoAnswer)
	return e
}

func (p *process) Wait() (backend.Exit, error) {
	select {
	case <-p.exited:
	case <-p.gone:
	}
	if isClosed(p.exited) {
		return p.exit, nil
	}
	return backend.Exit{}, cmp.Or(p.c.Loss(), backend.ErrStopped)
}

func (p *process) Guard(gate backend.Gate) {
	p.gate = gate
	close(p.guarded)
	p.tellBrief()
}

// tellBrief gives the pod the gate's, if that has changed.
func (p *process) tellBrief() (changed bool) {
	if !isClosed(p.guarded) {
		return false
	}
	p.briefing.Lock()
	defer p.briefing.Unlock()
	brief := p.gate.Brief()
	if p.brief != nil && bytes.Equal(brief, p.brief) {
		return false
	}
	p.brief = append([]byte{}, brief...)
	guard.Notify(p.c.life, p.c.peer, of[[]byte]{p.id, brief})
	return true
}

// HandOver does not wait. Nothing runs before Guard, whose message comes after this one.
func (p *process) HandOver(text []byte, streams bool) error {
	p.lasting = streams
	keepNote.Notify(p.c.life, p.c.peer, of[note]{p.id, note{text, streams}})
	return nil
}

func (p *process) UpdateNote(text []byte) error {
	p.tellBrief()
	return p.c.stopped(failed(keepNote.Call(p.c.life, p.c.peer, of[note]{p.id, note{text, p.lasting}})))
}

func (p *process) Signal(number syscall.Signal) error {
	return ordered(signal.Try(p.c.peer, patience, of[signalling]{p.id, signalling{Signal: number}}))
}

func (p *process) SignalForeground(number syscall.Signal) error {
	return ordered(signal.Try(p.c.peer, patience, of[signalling]{p.id, signalling{number, true}}))
}

func (p *process) Kill() error {
	if err := ordered(kill.Try(p.c.peer, patience, p.id)); !errors.Is(err, backend.ErrStopped) {
		return err
	}
	return nil
}

func (p *process) Resize(size backend.Size) error {
	return ordered(resize.Try(p.c.peer, patience, of[backend.Size]{p.id, size}))
}

func (p *process) Type(ctx context.Context, keys []byte) (int, error) {
	n, err := typeKeys.Call(ctx, p.c.peer, of[[]byte]{p.id, keys})
	return n, inWords(err)
}

func (p *process) Modes() (echo, canonical bool, err error) {
	m, err := modes.Call(p.c.life, p.c.peer, p.id)
	return m.Echo, m.Canonical, p.c.stopped(err)
}

func (p *process) Reader() string {
	id, _ := reader.Call(p.c.life, p.c.peer, p.id) // or else it has ended
	return id
}

// Foreground takes a terminal that cannot be asked for one with a job, so that no shell is ended as unused meanwhile.
func (p *process) Foreground() backend.Foreground {
	if p.c.peer.Up() {
		if f, err := foreground.Try(p.c.peer, glance, p.id); err == nil {
			return f
		}
	}
	return backend.Foreground{Job: true}
}

func (p *process) shut(how shutting) { shut.Notify(p.c.life, p.c.peer, of[shutting]{p.id, how}) }

func (p *process) Drain() { p.shut(drain) }

func (p *process) CloseOutput() {
	p.shut(closeOutput)
	p.mirror.stop()
	if p.pipes[0] != nil {
		_ = errors.Join(p.pipes[0].CloseRead(), p.pipes[1].Close())
	}
}

// Close leaves a pipe's input for the pod to close, once it has passed on what is still on its way.
func (p *process) Close() {
	p.CloseOutput()
	if stdin := p.streams.Stdin; stdin != nil {
		stdin.Close()
	}
}
