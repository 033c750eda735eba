// Package console is a client's end of a request: its streams, its terminal if it
// has one, and the signals that it sends. A door makes one; the core and the commands use it.
package console

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/berth-ssh/berth/internal/backend"
)

// maxEarlySignals bounds what is kept for a session that is still starting.
const maxEarlySignals = 8

// Streams is what a door has of its client.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
	// Env is the variables that the door has accepted.
	Env map[string]string
	// Connected ends when nothing more can come from the client.
	Connected context.Context
	// Decline asks the client to send no more input.
	Decline func()
	// Present tells the end of In from the client's going. It may be nil if In never ends for that.
	Present func() bool
	// Go runs a goroutine that the door waits for, once In has ended.
	Go func(func())
	// LendAgent has the client's SSH agent answer the sessions of another connection, until release. It is nil unless one is forwarded.
	LendAgent func(connection string) (release func(), err error)
}

// Target is what the client's signals and resizes are for.
type Target interface {
	Resize(backend.Size) error
	Signal(name string) error
	RefuseOutput()
}

// Console is safe for concurrent use, except that one goroutine at a time reads it and one writes to Out.
type Console struct {
	Streams
	errors *serial

	mu        sync.Mutex
	terminal  *backend.Terminal
	target    Target
	interrupt context.CancelCauseFunc
	// early and refused are what came before there was a target.
	early   []string
	refused bool
	keys    chan []byte

	unread []byte
}

// New returns a console. terminal is nil unless the client has one, which is then in raw mode.
func New(streams Streams, terminal *backend.Terminal) *Console {
	c := &Console{Streams: streams, terminal: terminal, errors: &serial{w: streams.Err}}
	c.Err = c.errors
	return c
}

// serial lets several goroutines write, until the end.
type serial struct {
	mu sync.Mutex
	w  io.Writer
}

func (s *serial) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.w == nil {
		return 0, io.ErrClosedPipe
	}
	return s.w.Write(p)
}

// Close waits for a write to Err that is under way, and refuses later ones.
func (c *Console) Close() {
	c.errors.mu.Lock()
	defer c.errors.mu.Unlock()
	c.errors.w = nil
}

// Terminal returns the client's terminal at its present size, or nil.
func (c *Console) Terminal() *backend.Terminal {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.terminal == nil {
		return nil
	}
	return new(*c.terminal)
}

// Lines adapts berth's own text to the client's terminal.
func (c *Console) Lines(w io.Writer) io.Writer {
	if c.Terminal() == nil {
		return w
	}
	return carriageReturns{w}
}

type carriageReturns struct{ io.Writer }

func (c carriageReturns) Write(text []byte) (int, error) {
	if _, err := c.Writer.Write(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))); err != nil {
		return 0, err
	}
	return len(text), nil
}

// Say writes a line of berth's own, unless it is empty.
func (c *Console) Say(message string) {
	if message != "" {
		_, _ = io.WriteString(c.Lines(c.Err), "berth: "+message+"\n")
	}
}

// Bind sends the client's signals and resizes to target, starting with the present size
// and the signals that came early. Ctrl-C becomes a key like any other.
func (c *Console) Bind(target Target) {
	for _, name := range c.setTarget(target) {
		_ = target.Signal(name)
	}
}

func (c *Console) setTarget(target Target) (earlySignals []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.target = target
	if c.terminal != nil && c.terminal.Size != (backend.Size{}) {
		_ = target.Resize(c.terminal.Size) // fails only once it has ended
	}
	if c.refused {
		target.RefuseOutput()
	}
	return c.early
}

// Resize is for the door to call when the client's terminal has changed.
func (c *Console) Resize(size backend.Size) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.terminal == nil {
		return false
	}
	c.terminal.Size = size
	return c.target == nil || c.target.Resize(size) == nil
}

// Signal is for the door to call with a signal's name, without SIG.
func (c *Console) Signal(name string) bool {
	target := c.routeSignal(name)
	return target == nil || target.Signal(name) == nil
}

// routeSignal returns the target. While there is none, it deals with the signal itself.
func (c *Console) routeSignal(name string) Target {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.target != nil:
	case c.interrupt != nil && name == "INT":
		c.interrupt(backend.ErrInterrupted)
	case c.interrupt != nil:
		c.interrupt(context.Canceled)
	case len(c.early) < maxEarlySignals && !slices.Contains(c.early, name):
		c.early = append(c.early, name)
	}
	return c.target
}

// RefuseOutput is for the door to call when the client's reader has gone.
func (c *Console) RefuseOutput() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refused = true
	switch {
	case c.target != nil:
		c.target.RefuseOutput()
	case c.interrupt != nil:
		c.interrupt(context.Canceled)
	}
}
