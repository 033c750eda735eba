package terminal

import (
	"bytes"
	"fmt"
	"slices"
	"sort"
)

const (
	// OpeningSize is how much of the output's start is worth keeping for an Excerpt.
	OpeningSize = 16 << 10
	// maxTail bounds the output behind an excerpt's second end, which is found by trial.
	maxTail = 1 << 20
	// omission stands between the two ends. omissionSize is enough for any numbers.
	omission     = "[berth: %d bytes omitted, from %d on]\n"
	omissionSize = 80
)

// An Excerpt is plain text up to the end of the output. If not all of it fits, it has both ends, and a line between them that says so.
type Excerpt struct {
	Chunk
	// Omitted counts the bytes of output between the two ends.
	Omitted int64
}

// Excerpt returns at most limit bytes of text from since on. opening is the start of the output, for when the log has dropped that; it may be nil.
func (l *Log) Excerpt(since int64, limit int, opening []byte, final bool) Excerpt {
	since, limit = max(since, 0), max(limit, 2*omissionSize)
	_, end := l.Bounds()
	head := l.text(since, end, limit, true, final)
	dropped := head.Skipped > 0 && since < int64(len(opening))
	if !head.Full && !dropped {
		return Excerpt{Chunk: head}
	}

	share := (limit - omissionSize) / 2
	if dropped {
		head = l.firstPage(since, opening[since:], share, false)
	} else {
		head = l.text(since, end, share, true, final)
	}
	head = head.wholeLines()
	tail := l.tail(head.Next, end, limit-omissionSize-len(head.Text), final)
	e := Excerpt{Omitted: tail.Next - int64(len(tail.Raw)) - head.Next}
	var between []byte
	if e.Omitted > 0 {
		if !bytes.HasSuffix(head.Text, []byte("\n")) {
			between = append(between, '\n')
		}
		between = fmt.Appendf(between, omission, e.Omitted, head.Next)
	}
	e.Chunk = Chunk{Text: slices.Concat(head.Text, between, tail.Text), Next: tail.Next, Skipped: head.Skipped, Full: tail.Full, Notes: l.notesWithin(since, tail.Next)}
	return e
}

// wholeLines leaves out a last line that is cut off, if that was only printed and is short.
func (c Chunk) wholeLines() Chunk {
	text, raw := bytes.LastIndexByte(c.Text, '\n')+1, bytes.LastIndexByte(c.Raw, '\n')+1
	if text > len(c.Text)/2 && raw > 0 && bytes.Equal(c.Text[text:], Strip(c.Raw[raw:])) {
		c.Text, c.Next, c.Raw = c.Text[:text], c.Next-int64(len(c.Raw)-raw), c.Raw[:raw]
	}
	return c
}

// tail returns as much of the output between from and end as fits, counted from the end. It begins with a line, if one starts nearby.
func (l *Log) tail(from, end int64, limit int, final bool) Chunk {
	const step = 64
	kept, _ := l.Bounds()
	first := max(from, kept, end-maxTail)
	start := first + step*int64(sort.Search(int(max(end-first, 0)/step), func(i int) bool {
		return !l.text(first+step*int64(i), end, limit, true, final).Full
	}))
	if start > from {
		ahead := make([]byte, min(limit/2, int(max(end-start, 1))-1))
		n, at := l.Read(ahead, start)
		start = at + int64(bytes.IndexByte(ahead[:n], '\n')+1)
	}
	return l.text(start, end, limit, true, final)
}
