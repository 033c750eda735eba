package container

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/container/internal/wire"
)

// pipeSize is four times the default, which saves wake-ups in bulk transfers. Pages are taken only when used.
const pipeSize = 256 << 10

// openPipes makes the three standard streams and returns the ends for the guest, which the
// caller closes. With merged, both outputs are one pipe.
func (p *Process) openPipes(owner int, merged bool) (theirs []int, err error) {
	for stream := range 3 {
		if merged && stream == unix.Stderr {
			copies, err := duplicates(theirs[unix.Stdout], 1)
			return append(theirs, copies...), err
		}
		ours, other, err := openPipe(stream == unix.Stdin, owner, p.container.record.Enclosed)
		if err != nil {
			return theirs, err
		}
		theirs = append(theirs, other)
		switch stream {
		case unix.Stdin:
			p.Stdin = ours
		case unix.Stdout:
			p.Stdout = p.newOutput(ours)
		default:
			p.Stderr = p.newOutput(ours)
		}
	}
	return theirs, nil
}

// openPipe makes a pipe into or out of the container. It belongs to owner, or /dev/stdout could not be reopened.
func openPipe(inward bool, owner int, roomy bool) (ours *os.File, theirs int, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, -1, os.NewSyscallError("pipe", err)
	}
	fd, theirs := ends[0], ends[1]
	if inward {
		fd, theirs = theirs, fd
	}
	if err := errors.Join(unix.Fchown(fd, owner, owner), unix.SetNonblock(fd, true)); err != nil {
		wire.CloseAll(ends[:])
		return nil, -1, err
	}
	// Only speed depends on it. An ordinary user has an allowance for all pipes, past which new ones are tiny. A pod has one to itself.
	if !rootless() || roomy {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, pipeSize)
	}
	return os.NewFile(uintptr(fd), "pipe"), theirs, nil
}

// reads reports whether what is written to fd comes out of one of the process's pipes.
func (p *Process) reads(fd int) bool {
	var theirs, ours unix.Stat_t
	return unix.Fstat(fd, &theirs) == nil && slices.ContainsFunc(p.outputs, func(o *output) bool {
		return control(o.file, func(fd int) error { return unix.Fstat(fd, &ours) }) == nil && ours.Dev == theirs.Dev && ours.Ino == theirs.Ino
	})
}

// output reads a pipe or a PTY master.
type output struct {
	file *os.File
	// left bounds a drain, which a process that keeps writing would otherwise prolong forever.
	left     int
	draining atomic.Bool
}

func (p *Process) newOutput(file *os.File) *output {
	o := &output{file: file, left: pipeSize}
	p.outputs = append(p.outputs, o)
	return o
}

// drain wakes a blocked Read. The past deadline then marks every later one.
func (o *output) drain() {
	o.draining.Store(true)
	_ = o.file.SetReadDeadline(time.Unix(1, 0))
}

// SetReadDeadline has Read fail with os.ErrDeadlineExceeded from then on. Only the reader may call it.
func (o *output) SetReadDeadline(deadline time.Time) error {
	err := o.file.SetReadDeadline(deadline)
	if o.draining.Load() {
		o.drain()
	}
	return err
}

func (o *output) Read(b []byte) (int, error) {
	n, err := o.file.Read(b)
	if errors.Is(err, os.ErrDeadlineExceeded) && !o.draining.Load() {
		return n, err
	}
	if errors.Is(err, os.ErrDeadlineExceeded) && o.left > 0 {
		// Before a master reports EAGAIN, the kernel delivers all that the other side has written.
		err = control(o.file, func(fd int) (err error) {
			n, err = unix.Read(fd, b)
			return err
		})
		o.left -= n
	}
	if n <= 0 && len(b) > 0 {
		return 0, io.EOF // a master ends with EIO, a drain with EAGAIN
	}
	return n, err
}

func (o *output) Close() error { return o.file.Close() }

// control lends out the descriptor. File.Fd would make it blocking, and Close could then not interrupt Read.
func control(file *os.File, f func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var inner error
	if err := raw.Control(func(fd uintptr) { inner = f(int(fd)) }); err != nil {
		return err
	}
	return inner
}
