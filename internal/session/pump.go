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
	if _, err := o.acquire(); err != nil { // discarded before it began
		o.intake.Close()
		return
	}
	defer o.Close()
	stdout := s.process.Stdout.(interface{ SetReadDeadline(time.Time) error })
	source := capped{s.process.Stdout, o.step}
	for {
		_, end := o.log.Bounds()
		s.viewers.awaitRoom(end-o.step, s.done)
		var deadline time.Time
		if s.Kind == Terminal && o.intake.Holding() {
			deadline = time.Now().Add(echoPatience)
		}
		_ = stdout.SetReadDeadline(deadline) // fails only once closed, and then so does the read
		appended, err := o.intake.Fill(source)
		s.printed(appended)
		// What is held back when the daemon stops is for the next one to judge.
		released := s.released.Load()
		if err != nil && !released {
			s.printed(o.intake.Flush())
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
