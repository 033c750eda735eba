// Package session is one running thing in a workspace, from its start to its
// single outcome. Doors attach to it; it belongs to none of them.
package session

import (
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/scrollback"
)

// Kinds of session.
const (
	Terminal = "terminal"
	Command  = "command"
	Task     = "task"
	SFTP     = "sftp"
)

// lastOutput is how long a client gets to take what an ended session had written.
const lastOutput = 2 * time.Second

// NewID returns an ID for a session, a connection or a request: 50 random bits.
func NewID() string { return strings.ToLower(rand.Text()[:10]) }

// CheckName refuses what cannot be the name of a session or a token.
func CheckName(name string) error {
	const maxName = 64
	if utf8.RuneCountInString(name) > maxName || console.Printable(name) != name {
		return fmt.Errorf("a name has at most %d characters, all of them printable; choose another", maxName)
	}
	return nil
}

// Info is what is fixed when a session opens. A task's is stored as JSON.
type Info struct {
	ID        string    `json:"id"`
	Workspace string    `json:"workspace"`
	User      string    `json:"user"`
	Kind      string    `json:"kind"`
	Name      string    `json:"name,omitempty"`
	Started   time.Time `json:"started"`
	// Timeout is how long it may run; zero means no limit.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Parks is set for an interactive shell, which waits a while for a client that has gone.
	// Lasting is set for that and for whatever else needs no client.
	Parks   bool `json:"parks,omitempty"`
	Lasting bool `json:"lasting,omitempty"`
	// EndsWithShell is set for a command with kept output that does not wait for background processes to close that.
	EndsWithShell bool `json:"ends_with_shell,omitempty"`
}

// Spec is all that a session is made of.
type Spec struct {
	Info
	Process backend.Process
	// Secrets are taken out of output that is not kept, and so only passes through ServeClient.
	Secrets *redact.Set
	// Awaited says that ServeClient is about to be called.
	Awaited bool
	// Size is what a new terminal was given.
	Size backend.Size
	// Parked is since when an adopted terminal has had no client.
	Parked time.Time
	// Limits returns the present limits on a terminal.
	Limits func() Limits
	Hooks
}

// Hooks are how the core follows a session. All but Ended may be nil.
type Hooks struct {
	// Ended is called once, with the outcome, before anyone else learns it.
	Ended func(Outcome)
	// Printed gets the output, redacted unless the session's own is not. Stdout and stderr come concurrently.
	Printed func(stream int, output []byte)
	// Typing is called before keys go to a terminal.
	Typing  func(who Typist, keys []byte, hidden bool)
	Resized func(backend.Size)
	// Parking is called when a terminal is parked, or no longer.
	Parking func()
}

// Session is safe for concurrent use.
type Session struct {
	Info
	process backend.Process
	output  *scrollback.Buffer
	secrets *redact.Set
	hooks   Hooks

	viewers     viewers
	firstViewer *Viewer // until ServeClient takes it
	keyboard    keyboard
	clock       clock
	// opening is the start of the output, which the log may drop. Only the pump sets it.
	opening atomic.Pointer[[]byte]
	// tell writes a line to the client of a session on pipes.
	tell atomic.Pointer[func(string)]

	exited    chan struct{} // closed once exit is set
	exit      backend.Exit
	delivered chan struct{}
	leftOpen  bool // set before that is closed, if background processes still hold the output

	end     sync.Once
	done    chan struct{} // closed once outcome is set and recorded
	outcome Outcome
	// released is set when the next daemon is to take over.
	released atomic.Bool
}

// New wraps a started process. Call Watch once Ended may be called, and then ServeClient if it is Awaited.
func New(spec Spec) *Session {
	s := newSession(spec, spec.Process.Output())
	if s.output != nil {
		s.clock.touch(Monotonic(s.output.Changed))
		if spec.Awaited {
			s.firstViewer, _ = s.view(0, true) // the log is new and open
			s.keyboard.attached.Add(1)
		}
	}
	return s
}

func newSession(spec Spec, output *scrollback.Buffer) *Session {
	spec.Started, spec.Parked = Monotonic(spec.Started), Monotonic(spec.Parked)
	s := &Session{
		Info: spec.Info, process: spec.Process, output: output, secrets: spec.Secrets, hooks: spec.Hooks,
		exited: make(chan struct{}), delivered: make(chan struct{}), done: make(chan struct{}),
		keyboard: keyboard{turn: make(chan struct{}, 1)},
		viewers:  viewers{progress: make(chan struct{}, 1)},
		clock:    clock{limits: spec.Limits, parked: spec.Parked},
	}
	s.keyboard.size.Store(&spec.Size)
	s.clock.touch(time.Now())
	return s
}

// Over returns a session that ended under an earlier daemon. output may be nil.
func Over(info Info, outcome Outcome, output *scrollback.Buffer) *Session {
	s := newSession(Spec{Info: info}, output)
	s.end.Do(func() { s.outcome = outcome })
	close(s.delivered)
	close(s.done)
	return s
}

// Remains returns a session whose client an earlier daemon took with it. Its processes are
// still there to be killed, by its timeout too. Watch must be called.
func Remains(info Info, outcome Outcome, process backend.Process) *Session {
	s := Over(info, outcome, nil)
	s.process = process
	process.Close()
	return s
}

// Watch ends the session when its process has ended and its output is delivered.
// It returns when nothing that the session started is left.
func (s *Session) Watch() {
	if s.output != nil {
		go s.pump()
	}
	s.startClock()
	s.Review()
	exit, err := s.process.Wait()
	if err != nil {
		s.End(ContainerLost(s.Workspace, err))
	} else {
		s.exit = exit
		close(s.exited)
		// As in OpenSSH, a background process keeps a command's pipes open, but not its input or a terminal.
		s.closeInput()
		if s.Kind == Terminal {
			s.process.Drain()
		}
		select {
		case <-s.delivered:
			if s.leftOpen {
				s.leaveBackground(OutcomeOf(exit, s.Workspace))
			} else {
				s.finish(OutcomeOf(exit, s.Workspace), s.process.Close)
			}
		case <-s.done:
		}
	}
	s.clock.stop()
	if s.output != nil {
		<-s.delivered
	}
	<-s.process.Gone()
}

// finish gives the session its outcome, unless it has one. Callers wait for the first to be done.
// The record comes first: until the streams are let go, the next daemon could still learn the outcome.
func (s *Session) finish(outcome Outcome, release func()) {
	s.end.Do(func() {
		s.outcome = outcome
		s.hooks.Ended(outcome)
		release()
		close(s.done)
	})
}

func (s *Session) closeInput() {
	if stdin := s.process.Streams().Stdin; stdin != nil { // an adopted task has none
		stdin.Close()
	}
}

// Signal sends a signal to the first process's group, as OpenSSH does.
func (s *Session) Signal(name string) error {
	signal, err := SignalNumber(name)
	if err != nil {
		return err
	}
	s.endQuestion()
	return s.process.Signal(signal)
}

// SignalForeground signals what runs in a terminal's foreground, or else the first process's group.
func (s *Session) SignalForeground(signal syscall.Signal) error {
	if err := s.Running(); err != nil {
		return err
	}
	s.endQuestion()
	return s.process.SignalForeground(signal)
}

// disconnect is for a client that has gone. As in OpenSSH, a terminal is hung up and a command on pipes runs on.
func (s *Session) disconnect() {
	outcome := Outcome{Cause: Cause{Reason: Disconnected}}
	select {
	case <-s.exited:
		outcome = OutcomeOf(s.exit, s.Workspace)
	default:
	}
	s.finish(outcome, s.process.CloseOutput)
}

// End ends the session for a cause. It hangs up a terminal, and kills nothing.
func (s *Session) End(cause *Cause) { s.finish(Outcome{Cause: *cause}, s.letGo) }

// Kill ends the session and every process that it started, also if the session itself is long over.
func (s *Session) Kill(cause *Cause) error {
	if s.process == nil {
		return nil
	}
	s.end.Do(func() {
		_ = s.process.Kill() // before the close is recorded; the call below reports a failure
		s.outcome = Outcome{Cause: *cause}
		s.letGo()
		if s.output != nil {
			<-s.delivered // so that whoever hears of the end finds all of the output
		}
		s.hooks.Ended(s.outcome)
		close(s.done)
	})
	return s.process.Kill()
}

// Release leaves a lasting session to the next daemon, with no outcome on record. Its viewers are
// given cause. Call it before the container is released, and the function that it returns after.
func (s *Session) Release(cause *Cause) (closeStreams func()) {
	s.end.Do(func() {
		s.released.Store(true)
		s.viewers.abandon()
		s.outcome = Outcome{Cause: *cause}
		close(s.done)
	})
	return s.process.Close
}

// Released reports whether the session has been left to the next daemon.
func (s *Session) Released() bool { return s.released.Load() }

// letGo closes the streams once the last output is delivered, or soon if the client does not take it.
func (s *Session) letGo() {
	s.process.Drain()
	s.viewers.abandon()
	go func() {
		select {
		case <-s.delivered:
		case <-time.After(lastOutput):
		}
		s.process.Close()
	}()
}

// Output is nil unless its output was ever kept.
func (s *Session) Output() *scrollback.Buffer { return s.output }

// Note puts a remark of berth's own beside the output.
func (s *Session) Note(text string) {
	if log, err := s.output.Acquire(); err == nil {
		defer s.output.Release()
		log.Note(text)
	}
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

// Running returns an error that says how the session ended, if it has.
func (s *Session) Running() error {
	if outcome, ended := s.Outcome(); ended {
		return fmt.Errorf("the %s %s has ended (%s); see `berth list --all`", s.Kind, s.ID, outcome.Summary())
	}
	return nil
}

// Tell gives whoever follows the session a line of berth's own. It does not wait for them.
func (s *Session) Tell(line string) {
	if tell := s.tell.Load(); tell != nil {
		go (*tell)(line)
	} else if s.Kind == Terminal {
		s.viewers.announce(line, nil)
	} else {
		s.Note(line)
	}
}
