package session

import (
	"errors"
	"io"
	"os"
	"runtime"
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
	if _, err := s.output.acquire(); err != nil { // discarded before it began
		s.output.intake.Close()
		close(s.delivered)
		return
	}
	s.keepPumping()
}

func (s *Session) keepPumping() {
	o := s.output
	stdout := s.process.Stdout.(interface{ SetReadDeadline(time.Time) error })
	source, resume := capped{s.process.Stdout, o.step}, s.keepPumping
	flood := flood{session: s.ID, cores: runtime.NumCPU()}
	for timed := true; ; {
		_, end := o.log.Bounds()
		s.viewers.awaitRoom(end-o.step, s.done)
		if holding := s.Kind == Terminal && o.intake.Holding(); holding {
			_, timed = stdout.SetReadDeadline(time.Now().Add(echoPatience)), true
		} else if timed {
			_, timed = stdout.SetReadDeadline(time.Time{}), false
		}
		appended, err := o.intake.Fill(source)
		if err == nil {
			s.printed(appended)
			if _, end = o.log.Bounds(); !s.viewers.show(appended, end, resume) {
				return
			}
			if s.Kind == Terminal {
				time.Sleep(flood.rest(len(appended), time.Now(), lastKey.Load()))
			}
			continue
		}
		// What is held back when the daemon stops is for the next one to judge.
		released := s.released.Load()
		if s.printed(appended); !released {
			s.printed(o.intake.Flush())
		}
		s.viewers.wake()
		if released || !errors.Is(err, os.ErrDeadlineExceeded) {
			o.Close()
			close(s.delivered)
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
