// Package terminal keeps a session's output, and from it restores the screen.
//
// All state lives in files, ordered so that a daemon killed at any instruction
// leaves something that the next one can take over. A workspace may hold those
// files too, so nothing read back is trusted.
//
// No emulator stays in memory. The file has a checkpoint of the screen at a
// position within the kept output, and a model is built from that when needed.
// Package screen says why the model is berth's own.
package terminal

import (
	"fmt"
	"io"
	"os"
	"sync"
)

// MaxScrollback is the largest capacity of a terminal's log. It bounds what a
// forged file can make the daemon hold.
const MaxScrollback = 256 << 20

// maxLockedRead bounds how long a reader keeps the appender waiting.
const maxLockedRead = 256 << 10

// A Log is the last part of a session's output. A sequence number is a byte's
// offset in the whole output. It is safe for concurrent use.
type Log struct {
	file *os.File

	// writing is held throughout a change, including its slow parts, and is
	// enough for reading the fields below. It is taken before mu.
	writing sync.Mutex
	// mu guards the fields below, and the parts of the file that they point to.
	mu     sync.RWMutex
	head   header
	sizes  []resize
	notes  []Note
	closed bool
}

// NewLog starts a log that keeps the last capacity bytes in file, using only
// the space needed so far. With a zero size it is a task's, and has no screen.
// It takes ownership of file, even when it fails.
func NewLog(file *os.File, capacity int64, size Size) (*Log, error) {
	l := &Log{file: file, head: header{capacity: capacity}}
	if size != (Size{}) {
		l.sizes = []resize{{size: size.bounded()}}
	}
	err := l.checkCapacity()
	if err == nil {
		err = file.Truncate(0)
	}
	if err == nil {
		err = l.writeHeader(l.head, l.sizes)
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("start output log: %w", err)
	}
	return l, nil
}

// OpenLog takes over the log that an earlier daemon left in file, which may be
// read-only. It takes ownership of file, even when it fails.
func OpenLog(file *os.File) (*Log, error) {
	l := &Log{file: file}
	if err := l.load(); err != nil {
		file.Close()
		return nil, fmt.Errorf("open output log: %w", err)
	}
	return l, nil
}

// Append adds p. If the file refuses it, sequence numbers advance all the same
// and readers see those bytes as skipped.
func (l *Log) Append(p []byte) {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.append(p)
}

// append needs l.writing.
func (l *Log) append(p []byte) {
	for len(p) > 0 && !l.closed {
		piece := p[:min(int64(len(p)), l.head.slack())]
		p = p[len(piece):]
		if l.hasScreen() && l.head.end+int64(len(piece))-l.head.checkpoint.seq > l.head.maxBacklog() {
			l.advanceCheckpoint(l.size())
		}
		head := l.head
		head.end += int64(len(piece))
		if l.ring(l.file.WriteAt, piece, l.head.end) < len(piece) {
			head.addGap(l.head.end, head.end)
		}
		l.publish(head, nil)
	}
}

// publish makes a change take effect, in the file first: a sequence number
// that a reader has seen is then never given out again by the next daemon.
// With nil sizes, they stay as they are. It reports whether the file took it.
func (l *Log) publish(head header, sizes []resize) bool {
	// On failure the next change writes the header again.
	err := l.writeHeader(head, sizes)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.head = head
	if sizes != nil {
		l.sizes = sizes
	}
	return err == nil
}

// ring reads or writes p at a sequence number, and returns how much it did.
func (l *Log) ring(transfer func([]byte, int64) (int, error), p []byte, seq int64) int {
	size := l.head.ringSize()
	at := seq % size
	n, err := transfer(p[:min(int64(len(p)), size-at)], ringOffset+at)
	if err == nil && n < len(p) {
		more, _ := transfer(p[n:], ringOffset)
		n += more
	}
	return n
}

func (l *Log) currentHeader() header {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.head
}

// Bounds returns the sequence numbers of the first byte kept and of the next to come.
func (l *Log) Bounds() (start, end int64) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	start, _ = l.head.stretch(0)
	return start, l.head.end
}

// Read fills p with consecutive bytes from since on, and returns the sequence
// number of the first. If that is above since, the bytes between were dropped.
// A since beyond the end counts as the end.
func (l *Log) Read(p []byte, since int64) (n int, from int64) {
	for {
		piece := p[n:min(len(p), n+maxLockedRead)]
		got, at := l.readPiece(piece, since)
		if n == 0 {
			from = at
		} else if at != since {
			return n, from
		}
		n += got
		if got < len(piece) || n == len(p) {
			return n, from
		}
		since = at + int64(got)
	}
}

func (l *Log) readPiece(p []byte, since int64) (n int, from int64) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.read(p, since)
}

// read needs either lock.
func (l *Log) read(p []byte, since int64) (n int, from int64) {
	from, to := l.head.stretch(since)
	p = p[:min(int64(len(p)), to-from)]
	if len(p) == 0 {
		return 0, from
	}
	n = l.ring(l.file.ReadAt, p, from)
	if n == 0 {
		// The file was cut short or closed. Readers must get past that.
		return 0, l.head.end
	}
	return n, from
}

// Close closes the file. The output then reads as dropped, and changes do nothing.
func (l *Log) Close() error {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	return l.file.Close()
}

// SkipTo advances the sequence numbers to end. Readers see the bytes in between as skipped.
func (l *Log) SkipTo(end int64) {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.closed || end <= l.head.end || end > maxSeq {
		return
	}
	if l.hasScreen() {
		l.advanceCheckpoint(l.size())
	}
	head := l.head
	head.addGap(head.end, end)
	head.end = end
	l.publish(head, nil)
}

// WriteTo writes a copy of the log's file, which OpenLog takes. The log does not change meanwhile.
func (l *Log) WriteTo(w io.Writer) (int64, error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	return io.Copy(w, io.NewSectionReader(l.file, 0, MaxFile(l.head.capacity)))
}

// MaxFile is the largest size of the file of a log with this capacity.
func MaxFile(capacity int64) int64 { return (&header{capacity: capacity}).slotOffset(2) }
