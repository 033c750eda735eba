package session

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/terminal"
)

// echoPatience is how long a terminal holds back what could begin a secret. Any longer, and typing would stall.
const echoPatience = 50 * time.Millisecond

// Output is a session's kept output, and the way into it.
type Output struct {
	intake *terminal.Intake
	// memory is the log's file if that is not on the disk.
	memory *os.File
	path   string
	// step is the most that is read at once, and how far the fastest viewer may be behind.
	step    int64
	changed time.Time

	mu  sync.Mutex
	log *terminal.Log
	// users counts those who keep log open.
	users int
}

// NewOutput keeps the last capacity bytes in the file at path, or with none in memory. size is nil unless it is a terminal's.
func NewOutput(path string, capacity int64, size *container.Size, secrets *redact.Set) (*Output, error) {
	o := &Output{path: path, users: 1}
	file, err := o.create()
	if err != nil {
		return nil, err
	}
	var screen terminal.Size
	if size != nil {
		screen, secrets = screenSize(*size), secrets.ForTerminal()
	}
	if o.log, err = terminal.NewLog(file, capacity, screen); err != nil {
		return nil, err
	}
	if o.intake, err = terminal.NewIntake(o.log, secrets); err != nil {
		o.log.Close()
		return nil, err
	}
	o.step, o.changed = stepFor(capacity), time.Now()
	return o, nil
}

func stepFor(capacity int64) int64 { return capacity / 4 }

func (o *Output) create() (*os.File, error) {
	if o.path != "" {
		return os.OpenFile(o.path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	}
	fd, err := unix.MemfdCreate("berth-output", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	o.memory = os.NewFile(uintptr(fd), "output")
	return o.memory, nil
}

// Files are what OpenOutput needs, besides the path.
func (o *Output) Files() []*os.File {
	if o.memory == nil {
		return []*os.File{o.intake.File()}
	}
	return []*os.File{o.intake.File(), o.memory}
}

// OpenOutput goes on where an earlier daemon left off. It takes over the files only if it succeeds.
func OpenOutput(path string, capacity int64, files []*os.File, isTerminal bool, secrets *redact.Set) (o *Output, err error) {
	o = &Output{path: path, users: 1, step: stepFor(capacity), changed: time.Now()}
	var file *os.File
	switch {
	case path == "" && len(files) == 2:
		file, o.memory = files[1], files[1]
	case path != "" && len(files) == 1:
		if file, err = os.OpenFile(path, os.O_RDWR, 0); err != nil {
			return nil, err
		}
	default:
		return nil, errors.New("its output was not kept")
	}
	if info, err := file.Stat(); err == nil {
		o.changed = Monotonic(info.ModTime())
	}
	if isTerminal {
		secrets = secrets.ForTerminal()
	}
	if o.log, err = terminal.OpenLog(file); err == nil {
		o.intake, err = terminal.OpenIntake(files[0], o.log, secrets)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return o, nil
}

// StoredOutput is that of a task which has ended. It is opened only while it is read.
func StoredOutput(path string) *Output { return &Output{path: path} }

// Size is for an Output that is open, before it is given to a session.
func (o *Output) Size() terminal.Size { return o.log.Size() }

// Note puts a remark of berth's own beside the output.
func (o *Output) Note(text string) { o.log.Note(text) }

// Close is for an Output that no session was given.
func (o *Output) Close() {
	o.intake.Close()
	o.release()
}

// acquire keeps the log open until release.
func (o *Output) acquire() (*terminal.Log, error) {
	if o == nil {
		return nil, ErrNotKept
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.users == 0 {
		file, err := os.Open(o.path)
		if err != nil {
			return nil, ErrNotKept
		}
		if o.log, err = terminal.OpenLog(file); err != nil {
			return nil, fmt.Errorf("its output is damaged: %w", err)
		}
	}
	o.users++
	return o.log, nil
}

func (o *Output) release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.users--; o.users == 0 {
		o.log.Close()
		o.log = nil
	}
}

// Discard lets go of the output, once those who are reading it are done. What is on the disk
// can still be read. Call it once, on a session from New whose Watch has returned or that has ended.
func (s *Session) Discard() {
	if s.output != nil {
		s.output.release()
	}
}

// Note puts a remark of berth's own beside the output.
func (s *Session) Note(text string) {
	if log, err := s.output.acquire(); err == nil {
		defer s.output.release()
		log.Note(text)
	}
}

// capped reads at most a step at a time.
type capped struct {
	io.Reader
	step int64
}

func (c capped) Read(p []byte) (int, error) { return c.Reader.Read(p[:min(int64(len(p)), c.step)]) }

// pump moves the process's output into the log, until its end.
func (s *Session) pump() {
	o := s.output
	defer close(s.delivered)
	if _, err := o.acquire(); err != nil { // discarded before it began
		o.intake.Close()
		return
	}
	defer o.Close()
	stdout := s.process.Stdout.(interface{ SetReadDeadline(time.Time) error })
	source := capped{s.process.Stdout, o.step}
	for timed := false; ; {
		_, end := o.log.Bounds()
		s.viewers.awaitRoom(end-o.step, s.done)
		appended, err := o.intake.Fill(source)
		s.publish(appended)
		silent := errors.Is(err, os.ErrDeadlineExceeded)
		// What is held back when the daemon stops is for the next one to judge.
		if err != nil && !s.released.Load() {
			s.publish(o.intake.Flush())
		}
		switch {
		case err != nil && (!silent || s.released.Load()):
			return
		case s.Kind == Terminal && o.intake.Holding():
			_, timed = stdout.SetReadDeadline(time.Now().Add(echoPatience)), true
		case timed:
			_, timed = stdout.SetReadDeadline(time.Time{}), false
		}
	}
}

func (s *Session) publish(output []byte) {
	if len(output) == 0 {
		return
	}
	if s.hooks.Printed != nil {
		s.hooks.Printed(unix.Stdout, output)
	}
	s.clock.touch(time.Now())
	s.viewers.wake()
}
