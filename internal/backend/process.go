package backend

import (
	"context"
	"crypto/x509"
	"io"
	"syscall"
	"time"

	"github.com/berth-ssh/berth/internal/scrollback"
	"github.com/berth-ssh/berth/internal/terminal"
)

// Command is a shell to start as the workspace's user.
type Command struct {
	// ID is the session's.
	ID string
	// Shell is used where the image has it; else /bin/bash, else /bin/sh.
	Shell string
	// Login asks for a login shell, and SFTP for berth's own file server. Otherwise the shell runs Text.
	Login, SFTP bool
	Text        string
	// ReadOnly makes the file server refuse every change.
	ReadOnly bool
	// FileTool, with SFTP, makes the file server that of package filetool.
	FileTool bool
	// Env goes over the standard variables.
	Env map[string]string
	// Authority is one that its programs are to trust, besides the usual ones. It may be nil.
	Authority *x509.Certificate
	// Author is the name under which git commits where no other is set.
	Author string
	// Terminal asks for a PTY in place of pipes.
	Terminal *Terminal
	// Output asks for a place to keep the output. Standard error then goes to Stdout too.
	Output *scrollback.Options
	// It starts in the last of these paths in the workspace that is set, else in the home directory.
	// Each must resolve within the one before. Root is made if it is missing.
	Root, Subroot, Dir string
}

// Terminal describes a PTY.
type Terminal struct {
	Size Size
	// Modes are keyed by the opcodes of RFC 4254, section 8.
	Modes map[uint8]uint32
}

// Size is a terminal's size in characters and in pixels.
type Size struct{ Rows, Cols, Width, Height uint16 }

// Screen is the size of the screen that berth keeps for such a terminal.
func (s Size) Screen() terminal.Size {
	if s.Rows == 0 || s.Cols == 0 { // a client with no terminal of its own
		return terminal.Size{Rows: 24, Cols: 80}
	}
	return terminal.Size{Rows: int(s.Rows), Cols: int(s.Cols)}
}

// Exit is how a process ended.
type Exit struct {
	// Code is meaningful when Signal is zero.
	Code       int
	Signal     syscall.Signal
	CoreDumped bool
	// Limit is set when the container ran into one during the process's life, and KilledByLimit when that ended it.
	Limit         *LimitError
	KilledByLimit bool
}

// Foreground is the program that has a terminal.
type Foreground struct {
	// Job says that it is not the first process.
	Job  bool
	Args []string
	Dir  string
}

// Streams are a process's standard streams. On a terminal, closing Stdin does nothing and closing Stdout hangs up.
// Stderr is nil on a terminal or with a Command.Output, and an adopted process may have none of the three.
type Streams struct {
	Stdin  io.WriteCloser
	Stdout Stream
	Stderr io.Reader
}

// Stream is output whose reads can be given a deadline, as those of an os.File can.
type Stream interface {
	io.ReadCloser
	SetReadDeadline(time.Time) error
}

// Process is a started command and everything that it starts in turn. Close it when done with its streams.
type Process interface {
	Streams() Streams
	// Output is where its output is to be kept, or nil. The caller fills it, and closes it.
	Output() *scrollback.Buffer
	// Guard puts each program that is about to start before the gate. They wait until Guard is called. The file server starts none.
	Guard(Gate)

	// HandOver leaves a note with the container, for a daemon that adopts it.
	// With streams, the process's streams and Output go on under that daemon too.
	HandOver(note []byte, streams bool) error
	// UpdateNote replaces the note that HandOver left. When it returns, the gate's present Brief holds too.
	UpdateNote(note []byte) error

	// Wait returns when the first process has ended, or when the container went first, with its Loss or else ErrStopped.
	Wait() (Exit, error)
	// Gone is closed when nothing that it started is left, which for a daemon or tmux is long after Wait.
	Gone() <-chan struct{}
	// Signal signals the first process's group, and SignalForeground the job that has the terminal, if there is one.
	Signal(syscall.Signal) error
	SignalForeground(syscall.Signal) error
	Effort() Effort
	// Kill ends every process that it started, however that detached, and waits for them.
	Kill() error

	// Type writes to the terminal, and gives up on a full one when ctx ends. One goroutine at a time may call it.
	Type(ctx context.Context, keys []byte) (int, error)
	Resize(Size) error
	// Modes returns how the terminal now treats its input.
	Modes() (echo, canonical bool, err error)
	Foreground() Foreground
	// Reader returns an ID that stays the same for as long as the same programs would get what is typed.
	Reader() string

	// Drain makes the output end after what has been written so far, even if some process holds it open.
	Drain()
	// CloseOutput is Close, except that input on a pipe stays open.
	CloseOutput()
	// Close closes the streams, which hangs up a terminal. It kills nothing.
	Close()
}

// Adopted is a process that an earlier daemon started. It may have ended since.
type Adopted interface {
	Process
	// Note is what that daemon left, or nil.
	Note() []byte
	// ResumeOutput sets its Output. The error is scrollback.ErrNotKept if its streams were not handed over.
	ResumeOutput(scrollback.Options) error
}
