package terminal

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/redact"
)

// An Intake moves bytes from a process into a Log through redaction, and loses
// and repeats none if the daemon is killed. The kernel reads them straight into
// a shared file, so they are never only in the daemon's memory.
//
// One goroutine calls Fill. The other methods are safe to call while it waits.
type Intake struct {
	file    *os.File
	log     *Log
	secrets *redact.Set

	mu      sync.Mutex
	shared  mapping
	state   uint64 // as in the ledger, which is read back only when opening
	held    []byte
	dirty   int // how much of the room is not unread
	out     []byte
	filling bool // a read into the room is under way, so it must stay mapped
	closed  bool
}

// NewIntake returns an intake for log. secrets may be nil.
func NewIntake(log *Log, secrets *redact.Set) (*Intake, error) {
	file, err := newIntakeFile()
	if err != nil {
		return nil, fmt.Errorf("make output intake: %w", err)
	}
	return OpenIntake(file, log, secrets)
}

// OpenIntake takes over the File of an earlier daemon's intake, and appends what
// that had read but not yet appended. Call it before anything else appends to
// log. It takes ownership of file, even when it fails.
func OpenIntake(file *os.File, log *Log, secrets *redact.Set) (*Intake, error) {
	if secrets.Longest() > maxHeld {
		file.Close()
		return nil, fmt.Errorf("open output intake: a secret is longer than %d bytes", maxHeld)
	}
	shared, err := mapIntake(file)
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("open output intake: %w", err)
	}
	in := &Intake{file: file, log: log, secrets: secrets, shared: shared, dirty: roomSize}
	in.finish()
	return in, nil
}

// finish completes the step that the last daemon was killed in.
func (in *Intake) finish() {
	ledger, room := in.shared.ledger(), in.shared.room()
	in.state = ledger.state.Load()
	in.held = append(in.held, in.shared.slot(in.state)[:min(ledger.held[in.state&heldSlot].Load(), maxHeld)]...)
	if in.state&flushing != 0 {
		in.move(nil, flushing, 0)
	}
	if in.state&appending != 0 {
		in.move(nil, appending, int(min(ledger.count.Load(), roomSize)))
	}
	if in.state&reading != 0 {
		n := len(room)
		for n > 0 && room[n-1] == unread {
			n--
		}
		in.move(nil, appending, n)
	}
}

// File returns the file to keep for the next daemon. It stays the intake's.
func (in *Intake) File() *os.File { return in.file }

// Fill does one r.Read, redacts the bytes and appends them. It returns what was
// appended, which lasts until the next Fill, and the read's error.
func (in *Intake) Fill(r io.Reader) (appended []byte, err error) {
	room, err := in.startRead()
	if err != nil {
		return nil, err
	}
	n, err := r.Read(room)

	in.mu.Lock()
	defer in.mu.Unlock()
	in.filling, in.dirty = false, n
	if in.closed {
		// What was read stays in the file, for the next daemon.
		return nil, errors.Join(os.ErrClosed, unix.Munmap(in.shared))
	}
	if n == 0 {
		return nil, err
	}
	appended = in.move(in.out[:0], appending, n)
	in.out = reusable(appended)
	return appended, err
}

func (in *Intake) startRead() (room []byte, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return nil, os.ErrClosed
	}
	room = in.shared.room()
	room[0] = unread
	for n := 1; n < in.dirty; {
		n += copy(room[n:in.dirty], room[:n])
	}
	in.filling = true
	in.setState(in.state | reading)
	return room, nil
}

func (in *Intake) setState(state uint64) {
	in.state = state
	in.shared.ledger().state.Store(state)
}

// move takes the held bytes and n bytes of the room to the log, and adds them
// to dst.
func (in *Intake) move(dst []byte, step uint64, n int) []byte {
	ledger, src := in.shared.ledger(), in.shared.room()[:n]
	if len(in.held) > 0 {
		in.held = append(in.held, src...)
		src = in.held
	}
	out, held, _ := in.secrets.Append(dst, src, step == flushing)

	in.appendOnce(out, step, n)

	state := (in.state ^ heldSlot) &^ step
	if step == appending {
		state &^= reading
	}
	in.held = reusable(in.held)
	in.held = append(in.held[:0], src[len(src)-held:]...)
	copy(in.shared.slot(state), in.held)
	ledger.held[state&heldSlot].Store(uint64(held))
	in.setState(state)
	return out
}

// appendOnce adds out, which n bytes of the room gave, to the log. If the state already has step,
// the log may have some of it: since redaction gives the same result again, the count says which.
func (in *Intake) appendOnce(out []byte, step uint64, n int) {
	in.log.writing.Lock()
	defer in.log.writing.Unlock()
	ledger, end, done := in.shared.ledger(), in.log.head.end, int64(0)
	if in.state&step != 0 {
		done = min(max(end-ledger.position.Load(), 0), int64(len(out)))
	} else {
		ledger.position.Store(end)
		ledger.count.Store(uint64(n))
		in.setState(in.state | step)
	}
	in.log.append(out[done:])
}

// reusable drops a buffer that is too large for an idle terminal to keep.
func reusable(buffer []byte) []byte {
	if cap(buffer) > roomSize*3/2 {
		return nil
	}
	return buffer
}

// Holding reports whether bytes that could begin a secret are held back.
func (in *Intake) Holding() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.held) > 0 && !in.closed
}

// Flush appends the bytes that are held back, and returns them.
func (in *Intake) Flush() (appended []byte) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.held) == 0 || in.closed {
		return nil
	}
	return in.move(nil, flushing, 0)
}

// Close closes the file but not the log. Held bytes stay in the file, for the
// next daemon. It does not interrupt a Fill.
func (in *Intake) Close() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return nil
	}
	in.closed = true
	if in.filling {
		return in.file.Close()
	}
	return errors.Join(unix.Munmap(in.shared), in.file.Close())
}
