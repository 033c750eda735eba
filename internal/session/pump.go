package session

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/screen"
	"github.com/berth-ssh/berth/internal/scrollback"
	"github.com/berth-ssh/berth/internal/terminal"
)

// capped reads at most a step at a time.
type capped struct {
	io.Reader
	step int64
	// emptied says that the last read took all that there was.
	emptied bool
}

func (c *capped) Read(p []byte) (int, error) {
	p = p[:min(int64(len(p)), c.step)]
	n, err := c.Reader.Read(p)
	c.emptied = n < len(p)
	return n, err
}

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
	source := &capped{Reader: stdout, step: o.Step}
	var queries screen.Queries
	var last lastOutputOfShell
	for {
		_, end := log.Bounds()
		s.viewers.awaitRoom(end-o.Step, s.done)
		var deadline time.Time
		if s.EndsWithShell {
			deadline = time.Now().Add(backgroundPatience)
			last.watch(s.exited, end)
		} else if s.Kind == Terminal && o.Intake.Holding() {
			deadline = time.Now().Add(scrollback.EchoPatience)
		}
		_ = stdout.SetReadDeadline(deadline) // fails only once closed, and then so does the read
		appended, err := o.Intake.Fill(source)
		s.printed(appended, end)
		quiet := errors.Is(err, os.ErrDeadlineExceeded)
		s.leftOpen = (err == nil || quiet) && last.taken(source.emptied, end)
		if s.Kind == Terminal {
			s.noticePrompt(appended)
			s.answerQueries(log, appended, queries.Scan(appended))
		}
		// What is held back when the daemon stops is for the next one to judge.
		released := s.released.Load()
		over := s.leftOpen || err != nil && (released || !quiet)
		if !released && (over || quiet && s.Kind == Terminal) {
			s.printed(o.Intake.Flush(), end+int64(len(appended)))
		}
		s.viewers.wake()
		if over {
			return
		}
	}
}

// printed is called with output that begins at a sequence number.
func (s *Session) printed(output []byte, at int64) {
	if len(output) == 0 {
		return
	}
	if opening := s.keptOpening(); at == int64(len(opening)) && at < terminal.OpeningSize && !s.Parks {
		s.opening.Store(new(append(opening, output[:min(len(output), terminal.OpeningSize-len(opening))]...)))
	}
	if s.hooks.Printed != nil {
		s.hooks.Printed(unix.Stdout, output)
	}
	s.clock.touch(time.Now())
}

func (s *Session) keptOpening() []byte {
	if opening := s.opening.Load(); opening != nil {
		return *opening
	}
	return nil
}
