// Package session is one running thing in a workspace, from its start to its
// single outcome. Doors attach to it; it belongs to none of them.
package session

import (
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container"
)

// Kinds of session.
const (
	Terminal = "terminal"
	Command  = "command"
	SFTP     = "sftp"
)

const (
	// lastOutput is how long a client gets to take what an ended session had written.
	lastOutput = 2 * time.Second
	copyBuffer = 32 << 10 // one SSH packet
)

// NewID returns an ID for a session or a connection: 50 random bits.
func NewID() string { return strings.ToLower(rand.Text()[:10]) }

// Info is what is fixed when a session opens.
type Info struct {
	ID        string
	Workspace string
	User      string
	Kind      string
	Started   time.Time
}

// Session is safe for concurrent use.
type Session struct {
	Info
	process *container.Process
	record  func(Outcome)

	exited    chan struct{} // closed once exit is set
	exit      container.Exit
	delivered chan struct{}

	end     sync.Once
	done    chan struct{} // closed once outcome is set and recorded
	outcome Outcome
}

// New wraps a started process. record is called once, with the outcome, before anyone else learns it.
// Call Watch when record may be called, and then Deliver.
func New(info Info, process *container.Process, record func(Outcome)) *Session {
	return &Session{
		Info: info, process: process, record: record,
		exited: make(chan struct{}), delivered: make(chan struct{}), done: make(chan struct{}),
	}
}

// Watch ends the session when its process has ended and its output is delivered.
// It returns when nothing that the session started is left.
func (s *Session) Watch() {
	exit, err := s.process.Wait()
	if err != nil {
		s.End(ContainerLost(s.Workspace))
		return
	}
	s.exit = exit
	close(s.exited)
	// As in OpenSSH, a background process keeps a command's pipes open, but not its input or a terminal.
	s.process.Stdin.Close()
	if s.Kind == Terminal {
		s.process.Drain()
	}
	select {
	case <-s.delivered:
		s.finish(outcomeOf(exit, s.Workspace), s.process.Close)
	case <-s.done:
	}
	<-s.process.Gone()
}

// finish gives the session its outcome, unless it has one. Callers wait for the first to be done.
func (s *Session) finish(outcome Outcome, release func()) {
	s.end.Do(func() {
		s.outcome = outcome
		release()
		s.record(outcome)
		close(s.done)
	})
}

// Deliver copies the output until it ends or cannot be written. Call it once.
func (s *Session) Deliver(stdout, stderr io.Writer) {
	var copies sync.WaitGroup
	if s.process.Stderr != nil {
		copies.Go(func() { relay(stderr, s.process.Stderr) })
	}
	relay(stdout, s.process.Stdout)
	copies.Wait()
	close(s.delivered)
}

var buffers = sync.Pool{New: func() any { return new([copyBuffer]byte) }}

func relay(to io.Writer, from io.Reader) {
	buffer := buffers.Get().(*[copyBuffer]byte)
	defer buffers.Put(buffer)
	_, _ = io.CopyBuffer(to, from, buffer[:]) // a door that cannot write ends the session itself
}

// Write sends input.
func (s *Session) Write(input []byte) (int, error) { return s.process.Stdin.Write(input) }

// CloseInput sends the end of input. A terminal has none.
func (s *Session) CloseInput() { s.process.Stdin.Close() }

// RefuseOutput says that nobody reads the output any more: the command gets SIGPIPE, or a hangup on a terminal.
func (s *Session) RefuseOutput() { s.process.Stdout.Close() }

// Resize sets the terminal's size.
func (s *Session) Resize(size container.Size) error { return s.process.Resize(size) }

// Signal sends a signal, named without SIG, to the first process's group.
func (s *Session) Signal(name string) error {
	signal := unix.SignalNum("SIG" + name)
	if signal == 0 {
		return fmt.Errorf("%.20q is not a signal", name)
	}
	return s.process.Signal(signal)
}

// Disconnect is for a client that has gone. As in OpenSSH, a terminal is hung up and a command
// on pipes runs on. The door may still Write what the client had sent, and must then CloseInput.
func (s *Session) Disconnect() {
	outcome := Outcome{Cause: Cause{Reason: Disconnected}}
	select {
	case <-s.exited:
		outcome = outcomeOf(s.exit, s.Workspace)
	default:
	}
	s.finish(outcome, s.process.CloseOutput)
}

// End ends the session for a cause, and leaves its processes to whoever stops the container.
func (s *Session) End(cause *Cause) { s.finish(Outcome{Cause: *cause}, s.letGo) }

// Kill ends the session and every process that it started, also if the session itself is long over.
func (s *Session) Kill(cause *Cause) error {
	s.finish(Outcome{Cause: *cause}, func() {
		_ = s.process.Kill() // before the close is recorded; the call below reports a failure
		s.letGo()
	})
	return s.process.Kill()
}

// letGo closes the streams once the last output is delivered, or soon if the client does not take it.
func (s *Session) letGo() {
	s.process.Drain()
	go func() {
		select {
		case <-s.delivered:
		case <-time.After(lastOutput):
		}
		s.process.Close()
	}()
}

// Done is closed when the session has its outcome.
func (s *Session) Done() <-chan struct{} { return s.done }

// Outcome returns how the session ended, if it has.
func (s *Session) Outcome() (outcome Outcome, ended bool) {
	select {
	case <-s.done:
		return s.outcome, true
	default:
		return Outcome{}, false
	}
}
