package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/berth-ssh/berth/internal/backend"
	"github.com/berth-ssh/berth/internal/console"
	"github.com/berth-ssh/berth/internal/keyinput"
)

// DetachKeyName is how messages spell the detach key. It is the program's in the client that opened the terminal.
const DetachKeyName = `Ctrl-\`

// ErrDetached is for a client that left a terminal with the key.
var ErrDetached = errors.New("detached")

// serveTerminal serves the client that opened a terminal.
func (s *Session) serveTerminal(ctx context.Context, con *console.Console, who Typist) Outcome {
	v := s.firstViewer
	defer v.Close()
	defer s.attached()()
	defer s.keyboard.attached.Add(-1)
	if !s.Lasting {
		defer context.AfterFunc(ctx, s.disconnect)()
	}
	con.Bind(s)
	answers := s.keyboard.referee.Join()
	con.Go(func() { s.forwardKeys(con, who, answers, nil) })
	err := (&display{Viewer: v, con: con, answers: answers}).show(ctx, 0)
	if err != nil && !s.Lasting {
		s.disconnect()
	}
	outcome, ended := s.Outcome()
	if !ended {
		outcome.Reason = Disconnected
		if cause, ok := errors.AsType[*Cause](err); ok {
			outcome.Cause = *cause
		}
	}
	return outcome
}

// Visit is one client's part in a terminal that they did not open.
type Visit struct {
	Typist
	ReadOnly bool
	// MayLook is asked before each piece of output. Its error ends the visit.
	MayLook func() error
	// Greeting is shown at the start.
	Greeting []string
	// Frame is nil for a client that has only a terminal.
	Frame Frame
}

// Frame is what a client such as a browser has around its terminal. berth's own words go there, where
// no program can imitate them. Such a client leaves by other means, so the detach key is the program's.
type Frame interface {
	Notice(line string)
	// Skipped counts bytes of output that the client will not see.
	Skipped(bytes int64)
}

// Attach shows a terminal to one more client, until it ends or ctx does, or with ErrDetached until they leave.
func (s *Session) Attach(ctx context.Context, con *console.Console, visit Visit) (Outcome, error) {
	who := visit.Typist
	if err := s.terminalRunning(); err != nil {
		return Outcome{}, err
	}
	v, err := s.view(0, false)
	if err != nil {
		return Outcome{}, err
	}
	defer v.Close()
	defer s.attached()()
	ctx, leave := context.WithCancelCause(ctx)
	defer leave(nil)

	role, target := "", console.Target(guestOf{s})
	if visit.ReadOnly {
		role, target = ", read-only", onlooker(leave)
		who.Admit = func() error { return errors.ErrUnsupported }
	} else {
		s.keyboard.attached.Add(1)
		defer s.keyboard.attached.Add(-1)
	}
	s.viewers.announce(who.Name+" joined"+role, v)
	defer s.viewers.announce(who.Name+" left", v)
	con.Bind(target)
	detach := leave
	if visit.Frame != nil {
		detach = nil
	}
	answers := s.keyboard.referee.Join()
	con.Go(func() { s.forwardKeys(con, who, answers, detach) })

	replay, next, dropped := v.log.Replay()
	screen := &display{Viewer: v, con: con, mayLook: visit.MayLook, frame: visit.Frame, replayed: true}
	if !visit.ReadOnly {
		screen.answers = answers
	}
	if dropped > 0 && visit.Frame != nil {
		visit.Frame.Skipped(dropped)
	} else if dropped > 0 {
		visit.Greeting = append(visit.Greeting, fmt.Sprintf("%d earlier bytes of output were dropped (terminals.scrollback)", dropped))
	}
	if _, err = con.Out.Write(replay); err == nil {
		for _, line := range visit.Greeting {
			screen.notify(line)
		}
		err = screen.show(ctx, next)
	}
	_, _ = con.Out.Write(v.log.Leave())
	outcome, _ := s.Outcome()
	return outcome, err
}

// CountAttached counts a client that can type, and that follows the output by itself, until leave is called.
func (s *Session) CountAttached(name string) (leave func()) {
	detach := s.attached()
	s.keyboard.attached.Add(1)
	s.viewers.announce(name+" joined", nil)
	return func() {
		s.viewers.announce(name+" left", nil)
		s.keyboard.attached.Add(-1)
		detach()
	}
}

// guestOf is a session as an attached client may steer it.
type guestOf struct{ *Session }

func (guestOf) RefuseOutput() {}

func (g guestOf) Signal(name string) error {
	signal, err := SignalNumber(name)
	if err != nil {
		return err
	}
	return g.SignalForeground(signal)
}

// onlooker steers nothing but their own leaving.
type onlooker context.CancelCauseFunc

func (onlooker) Resize(backend.Size) error { return nil }
func (leave onlooker) RefuseOutput()       { leave(ErrDetached) }

func (leave onlooker) Signal(string) error {
	leave(ErrDetached)
	return nil
}

// forwardKeys runs until the client's input ends. With leave, the detach key calls that.
func (s *Session) forwardKeys(con *console.Console, who Typist, answers *keyinput.Answers, leave context.CancelCauseFunc) {
	// Keys for a terminal that has ended, or from someone who may only look, are dropped.
	send := func(keys []byte) {
		if len(keys) == 0 {
			return
		}
		if release, err := s.takeTurn(con.Connected, who); err == nil {
			defer release()
			_ = s.press(con.Connected, who, keys, false)
		}
	}
	filter := keyinput.Filter{Detaches: leave != nil, Answers: answers}
	flush := func() { send(filter.Flush()) }
	buffer := make([]byte, 4<<10) // as much as a terminal takes
	for {
		n, err := readOrElse(con, buffer, filter.Holding(), flush)
		var detach bool
		answers.InOrder(func() {
			var keys []byte
			keys, detach = filter.Take(buffer[:n])
			send(keys)
		})
		if detach {
			leave(ErrDetached)
			return
		}
		if err != nil {
			flush()
			return
		}
	}
}

// readOrElse calls late if the read takes longer than patience, unless that is 0. It returns when both have.
func readOrElse(r io.Reader, p []byte, patience time.Duration, late func()) (int, error) {
	if patience == 0 {
		return r.Read(p)
	}
	done := make(chan struct{})
	timer := time.AfterFunc(patience, func() {
		defer close(done)
		late()
	})
	n, err := r.Read(p)
	if !timer.Stop() {
		<-done
	}
	return n, err
}
