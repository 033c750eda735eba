package terminal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// A log's file is sparse, and its numbers are little-endian int64s:
//
//	page 0  magic, version, header, then the recent sizes
//	page 1  the notes
//	then    the ring, and for a terminal two slots for the checkpoint
//
// SIGKILL can stop a write only between pages, so each of the first two changes
// all at once. Everything else is written where the header does not yet point.
// The file is never mapped, since whoever else holds it could truncate it.
const (
	logMagic   = "berthlog"
	logVersion = 1

	pageSize    = 4096
	notesOffset = pageSize
	ringOffset  = 2 * pageSize

	// The ring is this much larger than the capacity, and is written in pieces
	// no larger, so that an unfinished write harms no byte that counts as kept.
	maxSlack = 16 << 10

	maxGaps     = 8
	maxSizes    = 128
	maxCapacity = 1 << 50
	maxSeq      = 1 << 60 // leaves room for any sum
)

var errDamaged = errors.New("the file is damaged")

type header struct {
	capacity   int64
	floor      int64 // nothing before it is kept
	end        int64
	gaps       [maxGaps]gap // oldest first, with the unused ones zero and in front
	checkpoint checkpoint
}

// A gap is output that the file refused.
type gap struct{ from, to int64 }

// A resize says that the terminal had this size from seq on.
type resize struct {
	seq  int64
	size Size
}

func (h *header) slack() int64    { return min(h.capacity, maxSlack) }
func (h *header) ringSize() int64 { return h.capacity + h.slack() }

// stretch returns the first run of kept bytes at or after since.
func (h *header) stretch(since int64) (from, to int64) {
	from = min(max(since, h.floor, h.end-h.capacity), h.end)
	for _, g := range h.gaps {
		if from < g.from {
			return from, g.from
		}
		from = max(from, g.to)
	}
	return from, h.end
}

// addGap gives up everything before the oldest gap if there are too many.
func (h *header) addGap(from, to int64) {
	if last := &h.gaps[maxGaps-1]; last.to == from {
		last.to = to
		return
	}
	h.floor = max(h.floor, h.gaps[0].to)
	h.gaps[copy(h.gaps[:], h.gaps[1:])] = gap{from, to}
}

// fields lists the header's numbers in their stored order.
func (h *header) fields() (fields [8 + 2*maxGaps]*int64) {
	c := &h.checkpoint
	n := copy(fields[:], []*int64{&h.capacity, &h.floor, &h.end, &c.seq, &c.slot, &c.length, &c.packed, &c.last})
	for i := range h.gaps {
		fields[n+2*i], fields[n+2*i+1] = &h.gaps[i].from, &h.gaps[i].to
	}
	return fields
}

func appendNumber(b []byte, n int64) []byte { return binary.LittleEndian.AppendUint64(b, uint64(n)) }

// numbers is a page being read. Its layout keeps the reader within it.
type numbers []byte

func (b *numbers) next() int64 {
	n := int64(binary.LittleEndian.Uint64(*b))
	*b = (*b)[8:]
	return n
}

// writeHeader leaves the stored sizes alone if sizes is nil.
func (l *Log) writeHeader(h header, sizes []resize) error {
	b := appendNumber(append(make([]byte, 0, 256), logMagic...), logVersion)
	for _, field := range h.fields() {
		b = appendNumber(b, *field)
	}
	if sizes != nil {
		b = appendNumber(b, int64(len(sizes)))
		for _, r := range sizes {
			b = appendNumber(appendNumber(appendNumber(b, r.seq), int64(r.size.Rows)), int64(r.size.Cols))
		}
	}
	_, err := l.file.WriteAt(b, 0)
	return err
}

func (l *Log) load() error {
	pages := make([]byte, ringOffset)
	if _, err := l.file.ReadAt(pages, 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if string(pages[:len(logMagic)]) != logMagic {
		return errors.New("the file is not a log")
	}
	b := numbers(pages[len(logMagic):])
	if version := b.next(); version != logVersion {
		return fmt.Errorf("the file has format %d, and this berth reads format %d", version, logVersion)
	}
	for _, field := range l.head.fields() {
		*field = b.next()
	}
	count := b.next()
	if count < 0 || count > maxSizes || !l.head.valid() {
		return errDamaged
	}
	for range count {
		r := resize{b.next(), Size{int(b.next()), int(b.next())}}
		if r.size != r.size.bounded() || r.seq < 0 || r.seq > l.head.end {
			return errDamaged
		}
		l.sizes = append(l.sizes, r)
	}
	l.notes = decodeNotes(pages[notesOffset:], l.head.end)
	return l.checkCapacity()
}

func (h *header) valid() bool {
	for _, field := range h.fields() {
		if *field < 0 || *field > maxSeq {
			return false
		}
	}
	var previous int64
	for _, g := range h.gaps {
		if g.from < previous || g.to < g.from || g.to > h.end {
			return false
		}
		previous = g.to
	}
	c := h.checkpoint
	return h.floor <= h.end && c.seq <= h.end && c.slot <= 1 && c.length <= maxCheckpoint
}

func (l *Log) checkCapacity() error {
	limit := int64(maxCapacity)
	if l.hasScreen() {
		limit = MaxScrollback
	}
	if l.head.capacity < 1 || l.head.capacity > limit {
		return fmt.Errorf("a capacity of %d bytes is not between 1 and %d", l.head.capacity, limit)
	}
	return nil
}
