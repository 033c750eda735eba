package terminal

import (
	"bytes"
	"compress/flate"
	"io"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/berth-ssh/berth/internal/screen"
)

const (
	// maxBacklog bounds the output after the checkpoint, and so the work of
	// building a model and the pause in Append when the checkpoint moves.
	maxBacklog = 512 << 10
	// packAbove is the size from which a checkpoint is worth compressing.
	packAbove = 48 << 10
	// maxCheckpoint has room for both pages of the largest screen, simplified.
	maxCheckpoint = 4 << 20
)

// A checkpoint is the screen as of seq, stored as the escape sequences that
// paint it. It is read back by the parser that reads output, so a forged one
// can do nothing that output could not.
type checkpoint struct {
	seq    int64
	slot   int64
	length int64
	packed int64 // 1 if compressed with DEFLATE
	last   int64 // Screen.Last
}

func (h *header) maxBacklog() int64 { return min(h.capacity, maxBacklog) }

func (h *header) slotOffset(slot int64) int64 {
	return ringOffset + (h.ringSize()+pageSize-1)/pageSize*pageSize + slot*maxCheckpoint
}

// A snapshot is a copy of what a model is built from, so that building needs no lock.
type snapshot struct {
	head    header
	sizes   []resize
	painted []byte
	backlog []byte
}

// snapshots are shared by all logs, so that an idle one holds no buffer.
var snapshots = sync.Pool{New: func() any { return new(snapshot) }}

func (l *Log) currentSnapshot() *snapshot {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.snapshot()
}

// snapshot needs either lock.
func (l *Log) snapshot() *snapshot {
	s := snapshots.Get().(*snapshot)
	s.head, s.sizes = l.head, l.sizes
	c := l.head.checkpoint
	s.painted = slices.Grow(s.painted[:0], int(c.length))[:c.length]
	n, _ := l.file.ReadAt(s.painted, l.head.slotOffset(c.slot))
	s.painted = s.painted[:n]

	since := max(c.seq, l.head.end-l.head.maxBacklog())
	s.backlog = slices.Grow(s.backlog[:0], int(l.head.end-since))
	for since < l.head.end {
		n, from := l.read(s.backlog[len(s.backlog):cap(s.backlog)], since)
		s.backlog, since = s.backlog[:len(s.backlog)+n], from+int64(n)
	}
	return s
}

// model builds the screen at the snapshot's end, and gives the snapshot up.
func (s *snapshot) model() *screen.Screen {
	defer snapshots.Put(s)
	if len(s.sizes) == 0 {
		// A task has no screen, so show how its last output would look on one.
		model := screen.New(defaultRows, defaultCols)
		model.Feed(bytes.ReplaceAll(s.backlog, []byte("\n"), []byte("\r\n")))
		return model
	}
	size, painted := s.sizes[len(s.sizes)-1].size, s.painted
	if s.head.checkpoint.packed != 0 {
		// Of a damaged checkpoint, as much is used as can be read.
		painted, _ = io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(painted)), maxCheckpoint))
	}
	model := screen.New(size.Rows, size.Cols)
	model.Feed(painted)
	model.SetLast(rune(s.head.checkpoint.last))
	model.Feed(s.backlog)
	return model
}

// advanceCheckpoint moves the checkpoint to the end, where the screen takes
// the given size. It needs l.writing.
func (l *Log) advanceCheckpoint(size Size) {
	model := l.snapshot().model()
	model.Resize(size.Rows, size.Cols)
	painted := append(model.Paint(nil), model.Pending()...)
	if len(painted) > maxCheckpoint {
		model.Simplify()
		painted = append(model.Paint(nil), model.Pending()...)
	}
	head, old := l.head, l.head.checkpoint
	head.checkpoint = checkpoint{seq: head.end, slot: 1 - old.slot, last: int64(model.Last())}
	if len(painted) > packAbove {
		painted, head.checkpoint.packed = pack(painted), 1
	}
	// If the file refuses, the screen starts again from blank.
	if _, err := l.file.WriteAt(painted, head.slotOffset(head.checkpoint.slot)); err == nil {
		head.checkpoint.length = int64(len(painted))
	}
	if l.publish(head, l.sizesWith(size)) && old.length > 0 {
		l.release(head.slotOffset(old.slot), maxCheckpoint)
	}
}

func pack(p []byte) []byte {
	var packed bytes.Buffer
	// Only a bad level or a failing writer could cause an error.
	w, _ := flate.NewWriter(&packed, flate.BestSpeed)
	_, _ = w.Write(p)
	_ = w.Close()
	return packed.Bytes()
}

// release gives back the memory behind a part of the file, where it can.
func (l *Log) release(offset, length int64) {
	if conn, err := l.file.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) {
			_ = unix.Fallocate(int(fd), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, length)
		})
	}
}
