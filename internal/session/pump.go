package session

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// echoPatience is how long a terminal holds back what could begin a secret. Any longer, and typing would stall.
const echoPatience = 50 * time.Millisecond

// capped reads at most a step at a time.
type capped struct {
	io.Reader
	step int64
}

func (c capped) Read(p []byte) (int, error) { return c.Reader.Read(p[:min(int64(len(p)), c.step)]) }

// pump moves the process's output into the log, until its end.
func (s *Session) pump() {
	defer close(s.delivered)
	o := s.output
	log, err := o.Acquire()
	if err != nil { // discarded before it began
		o.Intake.Close()
		return
	}
	defer o.Close()
	stdout := s.process.Streams().Stdout
	source := capped{stdout, o.Step}
	for {
		_, end := log.Bounds()
		s.viewers.awaitRoom(end-o.Step, s.done)
		var deadline time.Time
		if s.Kind == Terminal && o.Intake.Holding() {
			deadline = time.Now().Add(echoPatience)
		}
		_ = stdout.SetReadDeadline(deadline) // fails only once closed, and then so does the read
		appended, err := o.Intake.Fill(source)
		s.printed(appended)
		// What is held back when the daemon stops is for the next one to judge.
		released := s.released.Load()
		if err != nil && !released {
			s.printed(o.Intake.Flush())
		}
		s.viewers.wake()
		if err != nil && (released || !errors.Is(err, os.ErrDeadlineExceeded)) {
			return
		}
	}
}

func (s *Session) printed(output []byte) {
	if len(output) == 0 {
		return
	}
	if s.hooks.Printed != nil {
		s.hooks.Printed(unix.Stdout, output)
	}
	s.clock.touch(time.Now())
}
