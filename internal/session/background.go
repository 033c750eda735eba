package session

import (
	"io"
	"time"
)

const (
	// backgroundPatience is how long a command that EndsWithShell waits after that for its output to close, as for a `tee` to finish.
	backgroundPatience = 200 * time.Millisecond
	// maxInPipe is the most that a shell can have left in a pipe: Linux's default for pipe-max-size.
	maxInPipe = 1 << 20
)

// lastOutputOfShell tells when all that a shell printed has been read from a pipe that others hold open.
type lastOutputOfShell struct {
	// since and from are the time and the sequence number at which the shell was first seen to have ended.
	since time.Time
	from  int64
}

// watch comes before each read.
func (l *lastOutputOfShell) watch(exited <-chan struct{}, position int64) {
	select {
	case <-exited:
		if l.since.IsZero() {
			l.since, l.from = time.Now(), position
		}
	default:
	}
}

// taken comes after each read, which began at position.
func (l *lastOutputOfShell) taken(emptied bool, position int64) bool {
	return !l.since.IsZero() && (emptied && time.Since(l.since) >= backgroundPatience || position-l.from > maxInPipe)
}

// leaveBackground ends a session whose output is still held open. That is read on and dropped, so that a server does not die of its next line.
func (s *Session) leaveBackground(outcome Outcome) {
	s.Note("what it started in the background goes on, and that output is not kept; to keep it, use a task")
	s.finish(outcome, func() {})
	go func() {
		<-s.process.Gone()
		s.process.Close()
	}()
	stdout := s.process.Streams().Stdout
	_ = stdout.SetReadDeadline(time.Time{}) // fails only once closed, and then so does the read
	_, _ = io.Copy(io.Discard, stdout)
}
