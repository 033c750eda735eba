package container

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// pipeSize is four times the default, which saves wake-ups in bulk transfers. Pages are taken only when used.
const pipeSize = 256 << 10

// openPipes makes the three standard streams and returns the ends for the
// guest, which the caller closes. They belong to owner, or /dev/stdout could not be reopened.
func (p *Process) openPipes(owner int) (theirs []int, err error) {
	for stream := range 3 {
		var ends [2]int
		if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
			return theirs, os.NewSyscallError("pipe", err)
		}
		ours, other := ends[0], ends[1]
		if stream == unix.Stdin {
			ours, other = other, ours
		}
		theirs = append(theirs, other)
		if err := errors.Join(unix.Fchown(ours, owner, owner), unix.SetNonblock(ours, true)); err != nil {
			unix.Close(ours)
			return theirs, err
		}
		_, _ = unix.FcntlInt(uintptr(ours), unix.F_SETPIPE_SZ, pipeSize) // only speed depends on it
		switch file := os.NewFile(uintptr(ours), "pipe"); stream {
		case unix.Stdin:
			p.Stdin = file
		case unix.Stdout:
			p.Stdout = p.newOutput(file)
		default:
			p.Stderr = p.newOutput(file)
		}
	}
	return theirs, nil
}

// takeTerminal takes over fd, which the guest claims to be a PTY master.
func (p *Process) takeTerminal(fd int) error {
	var stat unix.Stat_t
	const ptmxMajor, ptmxMinor = 5, 2
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFCHR ||
		stat.Rdev != unix.Mkdev(ptmxMajor, ptmxMinor) || unix.SetNonblock(fd, true) != nil {
		unix.Close(fd)
		return errors.New("the guest sent something other than a terminal")
	}
	p.terminal = os.NewFile(uintptr(fd), "terminal")
	p.Stdin, p.Stdout = keyboard{p.terminal}, p.newOutput(p.terminal)
	return nil
}

// keyboard is a terminal's input, which has no end of its own.
type keyboard struct{ io.Writer }

func (keyboard) Close() error { return nil }

// output reads a pipe or a PTY master.
type output struct {
	file *os.File
	// left bounds a drain, which a process that keeps writing would otherwise prolong forever.
	left int
}

func (p *Process) newOutput(file *os.File) *output {
	o := &output{file: file, left: pipeSize}
	p.outputs = append(p.outputs, o)
	return o
}

// drain wakes a blocked Read. The past deadline then marks every later one.
func (o *output) drain() { _ = o.file.SetReadDeadline(time.Unix(1, 0)) }

func (o *output) Read(b []byte) (int, error) {
	n, err := o.file.Read(b)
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
