// Package scrollback is a session's kept output: the last bytes that it printed, in memory or in a file.
// A backend makes and takes over each Buffer, and a session fills and reads it.
package scrollback

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/redact"
	"github.com/berth-ssh/berth/internal/terminal"
)

// ErrNotKept is for a session whose output went only to its client, or is no longer there.
var ErrNotKept = errors.New("its output is not kept")

// EchoPatience is how long a terminal holds back what could begin a secret. Any longer, and typing would stall.
const EchoPatience = 50 * time.Millisecond

// Options describe a Buffer.
type Options struct {
	// Capacity is how many bytes are kept.
	Capacity int64
	// Screen is the size of a terminal, and zero for output on a pipe.
	Screen  terminal.Size
	Secrets *redact.Set
	// OnDisk keeps it after its container has gone.
	OnDisk bool
}

func (o Options) secrets() *redact.Set {
	if o.Screen != (terminal.Size{}) {
		return o.Secrets.ForTerminal()
	}
	return o.Secrets
}

// Buffer is safe for concurrent use. A nil one stands for output that is not kept.
type Buffer struct {
	// Intake is the way in. It is nil for a Buffer from Stored.
	Intake *terminal.Intake
	// Step is the most that is read at once, and how far the fastest viewer may be behind.
	Step int64
	// Changed is when it was last written to, as of its making or taking over.
	Changed time.Time

	// One of memory and path is set.
	memory *os.File
	path   string

	mu  sync.Mutex
	log *terminal.Log
	// users counts those who hold log open.
	users int
}

func newBuffer(path string, options Options) *Buffer {
	b := &Buffer{users: 1, Step: options.Capacity / 4, Changed: time.Now()}
	if options.OnDisk {
		b.path = path
	}
	return b
}

// New returns an empty Buffer, which its maker has acquired. path is used with OnDisk.
func New(path string, options Options) (*Buffer, error) {
	b := newBuffer(path, options)
	file, err := b.create()
	if err != nil {
		return nil, err
	}
	b.log, err = terminal.NewLog(file, options.Capacity, options.Screen)
	if err != nil {
		return nil, err
	}
	if err := b.openIntake(options); err != nil {
		return nil, err
	}
	return b, nil
}

// openIntake closes the log if it fails.
func (b *Buffer) openIntake(options Options) (err error) {
	b.Intake, err = terminal.NewIntake(b.log, options.secrets())
	if err != nil {
		b.log.Close()
	}
	return err
}

func (b *Buffer) create() (*os.File, error) {
	if b.path != "" {
		return os.OpenFile(b.path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	}
	fd, err := unix.MemfdCreate("berth-output", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	b.memory = os.NewFile(uintptr(fd), "output")
	return b.memory, nil
}

// Files are what Resume needs, besides the path.
func (b *Buffer) Files() []*os.File {
	if b.memory == nil {
		return []*os.File{b.Intake.File()}
	}
	return []*os.File{b.Intake.File(), b.memory}
}

// Resume goes on where an earlier daemon left off. It takes over the files only if it succeeds.
// Of options.Screen it needs only whether that is zero.
func Resume(path string, files []*os.File, options Options) (b *Buffer, err error) {
	b = newBuffer(path, options)
	var file *os.File
	switch {
	case !options.OnDisk && len(files) == 2:
		file, b.memory = files[1], files[1]
	case options.OnDisk && len(files) == 1:
		file, err = os.OpenFile(path, os.O_RDWR, 0)
	default:
		err = ErrNotKept
	}
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil {
		b.Changed = info.ModTime()
	}
	b.log, err = terminal.OpenLog(file)
	if err != nil {
		return nil, err
	}
	b.Intake, err = terminal.OpenIntake(files[0], b.log, options.secrets())
	if err != nil {
		b.log.Close()
		return nil, err
	}
	return b, nil
}

// Stored is the output of a task that has ended. It is opened only while it is read.
func Stored(path string) *Buffer { return &Buffer{path: path} }

// Close closes the Intake, and releases the Buffer once.
func (b *Buffer) Close() {
	if b != nil {
		b.Intake.Close()
		b.Release()
	}
}

// Acquire holds the log open until Release.
func (b *Buffer) Acquire() (*terminal.Log, error) {
	if b == nil {
		return nil, ErrNotKept
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.users == 0 {
		file, err := os.Open(b.path)
		if err != nil {
			return nil, ErrNotKept
		}
		b.log, err = terminal.OpenLog(file)
		if err != nil {
			return nil, fmt.Errorf("its output is damaged: %w", err)
		}
	}
	b.users++
	return b.log, nil
}

// Release undoes Acquire. Output in memory is gone once nobody holds it.
func (b *Buffer) Release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.users--
	if b.users == 0 {
		b.log.Close()
		b.log = nil
	}
}

// DiskSize is the size of its file, or 0 if it has none.
func (b *Buffer) DiskSize() int64 {
	info, err := os.Stat(b.path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Remove removes its file, if it has one. Those who are reading it can go on.
func (b *Buffer) Remove() {
	if b != nil && b.path != "" {
		_ = os.Remove(b.path)
	}
}
