package vault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/berth-ssh/berth/internal/credential"
	"github.com/berth-ssh/berth/internal/textfile"
)

const (
	// commandTimeout is under the half minute after which many clients give up, so that they hear why.
	commandTimeout = 15 * time.Second
	// othersPatience is how long a command holds up the requests that do not need its value.
	othersPatience = time.Second
	// retryAfter keeps a client that tries again at once from running a failing command each time.
	retryAfter = 2 * time.Second
	// settle is how long a file's times may be unable to show a second change.
	settle = 50 * time.Millisecond
)

// sources fetches values, and keeps each for as long as it holds. Credentials with the same file or command share one.
type sources struct {
	log *slog.Logger
	// ctx ends the commands, which running counts.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu  sync.Mutex
	all map[string]*source
}

// source is one fetch. The fields after done are set before that is closed.
type source struct {
	// file is how a file looked before it was read.
	file  fs.FileInfo
	began time.Time
	done  chan struct{}
	value string
	err   error
	ended time.Time
}

func keyOf(s credential.Source) string {
	if s.Command == nil {
		return s.File
	}
	return fmt.Sprintf("%q", s.Command)
}

// value returns an error that has no path, command or output, since it is for the client.
func (ss *sources) value(ctx context.Context, c *credential.Credential) (string, error) {
	if c.Source.Value != "" {
		return c.Source.Value, nil
	}
	var file fs.FileInfo
	if c.Source.File != "" {
		file, _ = os.Stat(c.Source.File) // then the read fails too
	}
	s := ss.join(c, file)
	select {
	case <-s.done:
		return s.value, s.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// join returns the fetch that is under way or still holds, or else begins one.
func (ss *sources) join(c *credential.Credential, file fs.FileInfo) *source {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	key := keyOf(c.Source)
	last := ss.all[key]
	if last != nil && last.holds(c.Source, file) {
		return last
	}
	s := &source{file: file, began: time.Now(), done: make(chan struct{})}
	if ss.ctx.Err() != nil {
		s.err = errors.New("the server is stopping")
		close(s.done)
		return s
	}
	ss.all[key] = s
	ss.running.Go(func() {
		defer close(s.done)
		s.value, s.err = ss.fetch(c)
		s.ended = time.Now()
	})
	return s
}

func (s *source) holds(from credential.Source, file fs.FileInfo) bool {
	if from.File != "" && !sameFile(s.file, file) {
		return false
	}
	switch {
	case !s.isDone():
		return true
	case s.err != nil:
		return time.Since(s.ended) < retryAfter
	case from.File != "":
		return file != nil && s.ended.Sub(changeOf(file)).Abs() > settle
	}
	return time.Since(s.ended) < from.Refresh
}

func changeOf(file fs.FileInfo) time.Time { return time.Unix(file.Sys().(*syscall.Stat_t).Ctim.Unix()) }

func sameFile(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && changeOf(a).Equal(changeOf(b))
}

// hasOutput reports whether a command's value is at hand. It runs one that has never run, and waits for that only
// briefly, since the request that wants to know may be someone else's.
func (ss *sources) hasOutput(ctx context.Context, c *credential.Credential) bool {
	s := ss.last(c)
	if s == nil {
		s = ss.join(c, nil)
	}
	ctx, cancel := context.WithDeadline(ctx, s.began.Add(othersPatience))
	defer cancel()
	select {
	case <-s.done:
	case <-ctx.Done():
	}
	return s.isDone() && s.err == nil && s.holds(c.Source, nil)
}

func (ss *sources) last(c *credential.Credential) *source {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	return ss.all[keyOf(c.Source)]
}

func (s *source) isDone() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (ss *sources) fetch(c *credential.Credential) (value string, err error) {
	var text, brief string
	if c.Source.File != "" {
		text, err = textfile.Read(c.Source.File)
		brief = "its file cannot be read"
	} else {
		text, brief, err = ss.run(c.Source)
	}
	if err == nil {
		if value, err = credential.ParseValue(text); err == nil {
			return value, nil
		}
		brief = err.Error()
	}
	ss.log.Error("a credential has no value", "credential", c.Name, "owner", c.Owner, "error", err)
	return "", errors.New(brief)
}

// run drops the command's error output, where a value could appear that no mask knows yet.
func (ss *sources) run(from credential.Source) (output, brief string, err error) {
	ctx, cancel := context.WithTimeout(ss.ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, from.Command[0], from.Command[1:]...)
	stdout := &capped{}
	cmd.Dir, cmd.Stdout, cmd.WaitDelay = from.Dir, stdout, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that it has no terminal to ask on
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err = cmd.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay): // it has left a helper running
		return textfile.Decode(stdout.data), "", nil
	case ctx.Err() != nil:
		brief = fmt.Sprintf("its command did not end within %v", commandTimeout)
	case exited:
		brief = fmt.Sprintf("its command failed (%v)", exit)
	default:
		return "", "its command cannot be started", err
	}
	return "", brief, fmt.Errorf("%s; to see why, run %s in %s as the daemon's user", brief, from.Command[0], from.Dir)
}

// capped keeps enough to show that a value is too long.
type capped struct{ data []byte }

func (c *capped) Write(p []byte) (int, error) {
	c.data = append(c.data, p[:min(len(p), 4*credential.MaxValue-len(c.data))]...)
	return len(p), nil
}

func (ss *sources) forget() {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	clear(ss.all)
}

func (ss *sources) close() {
	ss.stop()
	ss.running.Wait()
}

// stop takes the lock so that no fetch begins afterwards.
func (ss *sources) stop() {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.cancel()
}
