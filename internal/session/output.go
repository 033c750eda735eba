package session

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container"
	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/terminal"
)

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
