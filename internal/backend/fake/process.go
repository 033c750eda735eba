package fake

import (
	"context"
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/scrollback"
)

// process is one daemon's backend.Adopted for a Program.
type process struct {
	*Program
	link   *link
	stdout *stream
	output *scrollback.Buffer
	gone   context.Context
}

func (l *link) Start(command backend.Command) (backend.Process, error) {
	if err := l.pass(Launch); l.ctx.Err() != nil {
		return nil, backend.ErrStopped
	} else if err != nil {
		return nil, err
	}
	p := l.attach(l.launch(command))
	if command.Output == nil {
		return p, nil
	}
	var err error
	p.output, err = scrollback.New(p.outputPath(), *command.Output)
	return p, err
}

func (l *link) attach(program *Program) *process {
	gone, cancel := context.WithCancel(program.tree)
	context.AfterFunc(l.ctx, cancel)
	return &process{Program: program, link: l, stdout: newStream(program.first, program.unread), gone: gone}
}

func (p *process) outputPath() string { return p.c.b.dir.TaskOutput(p.c.name, p.ID) }

func (p *process) Output() *scrollback.Buffer         { return p.output }
func (p *process) Gone() <-chan struct{}              { return p.gone.Done() }
func (p *process) Guard(gate backend.Gate)            { p.c.b.locked(func() { p.judge = gate.Judge }) }
func (*process) Modes() (echo, canon bool, _ error)   { return true, true, nil }
func (*process) Foreground() backend.Foreground       { return backend.Foreground{Dir: "/workspace"} }
func (p *process) Drain()                             { p.stdout.drain() }
func (p *process) CloseOutput()                       { p.Close() }
func (p *process) Signal(signal syscall.Signal) error { return p.SignalForeground(signal) }

func (p *process) Reader() (id string) {
	p.c.b.locked(func() { id = p.reader })
	return id
}

func (p *process) Streams() backend.Streams {
	return backend.Streams{Stdin: discard{io.Discard}, Stdout: p.stdout, Stderr: strings.NewReader("")}
}

type discard struct{ io.Writer }

func (discard) Close() error { return nil }

func (p *process) HandOver(note []byte, streams bool) error {
	if err := p.c.pass(HandOver); err != nil {
		return err
	}
	var files []*os.File
	if streams {
		files = duplicate(p.output.Files())
	}
	p.c.b.locked(func() { p.note, p.files = note, files })
	return nil
}

func (p *process) UpdateNote(note []byte) error {
	if err := p.c.pass(UpdateNote); err != nil {
		return err
	}
	p.c.b.locked(func() { p.note = note })
	return nil
}

func (p *process) Note() []byte {
	p.c.b.mu.Lock()
	defer p.c.b.mu.Unlock()
	return p.note
}

func (p *process) ResumeOutput(options scrollback.Options) (err error) {
	if err := p.c.pass(ResumeOutput); err != nil {
		return err
	}
	var files []*os.File
	p.c.b.locked(func() { files = duplicate(p.files) })
	p.output, err = scrollback.Resume(p.outputPath(), files, options)
	return err
}

// duplicate leaves the closing of the copies to the garbage collector.
func duplicate(files []*os.File) (copies []*os.File) {
	for _, file := range files {
		fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			panic(err)
		}
		copies = append(copies, os.NewFile(uintptr(fd), file.Name()))
	}
	return copies
}

func (p *process) Wait() (backend.Exit, error) {
	select {
	case <-p.first.Done():
	case <-p.link.ctx.Done():
	}
	if p.c.life.Err() != nil || p.link.ctx.Err() != nil { // the first has ended before it ends the second
		return backend.Exit{}, backend.ErrStopped
	}
	p.c.b.mu.Lock()
	defer p.c.b.mu.Unlock()
	return p.exit, nil
}

func (p *process) SignalForeground(signal syscall.Signal) error {
	if signal == syscall.SIGKILL {
		return p.Kill()
	}
	p.c.b.locked(func() { p.signals = append(p.signals, signal) })
	return nil
}

func (p *process) Effort() (effort backend.Effort) {
	p.c.b.locked(func() { effort = p.effort })
	return effort
}

func (p *process) Kill() error {
	if err := p.c.pass(Kill); err != nil {
		return err
	}
	p.finish(backend.Exit{Signal: syscall.SIGKILL})
	p.endTree()
	return nil
}

func (p *process) Type(_ context.Context, keys []byte) (int, error) {
	p.c.b.locked(func() { p.typed += string(keys) })
	return len(keys), nil
}

func (p *process) Resize(size backend.Size) error {
	p.c.b.locked(func() { p.size = size })
	return nil
}

// Close hangs up a terminal, unless the container has been released.
func (p *process) Close() {
	p.stdout.Close()
	if p.link.ctx.Err() != nil {
		return
	}
	p.c.b.locked(func() { p.closed = true })
	if p.Terminal != nil && p.first.Err() == nil {
		p.finish(backend.Exit{Signal: syscall.SIGHUP})
		p.endTree()
	}
}
