package terminal

import (
	"slices"
	"unicode/utf8"
)

// A Chunk is the result of a bounded read.
type Chunk struct {
	Text    []byte
	Raw     []byte // the output that Text was made from
	Next    int64  // where the next read starts
	Skipped int64  // how many bytes before Text are no longer kept
	Full    bool   // whether it stopped at its limit
	Notes   []Note // those from since to Next, both included
}

// Text returns at most limit bytes (or 4, if that is more) from since on, and
// never a part of a character: a torn one at the start counts as skipped, and
// an unfinished one at the end waits, unless final says that the output has ended.
// With plain, the text is as from Plain, and the read does not end inside a
// sequence; it can then be empty although Next has advanced. A newline may then come before a single character.
func (l *Log) Text(since int64, limit int, plain, final bool) Chunk {
	_, end := l.Bounds()
	return l.text(max(since, 0), end, max(limit, utf8.UTFMax), plain, final)
}

// text is Text for a log that ends at end.
func (l *Log) text(since, end int64, limit int, plain, final bool) (c Chunk) {
	raw, from, ends := l.window(since, limit, final)
	if torn := l.torn(raw, from, ends); torn > 0 {
		raw, from, ends = l.window(from+int64(torn), limit, final)
	}
	if plain {
		c = l.plain(from, end, limit, final)
	} else {
		if !ends {
			raw = raw[:len(raw)-unfinished(raw)]
		}
		c = Chunk{Text: raw, Raw: raw, Next: from + int64(len(raw)), Full: end-from > int64(limit)}
	}
	c.Skipped, c.Notes = max(c.Next-int64(len(c.Raw))-since, 0), l.notesWithin(min(since, c.Next), c.Next)
	return c
}

// window reads up to limit bytes. ends says that nothing will ever continue them.
func (l *Log) window(since int64, limit int, final bool) (raw []byte, from int64, ends bool) {
	head := l.currentHeader()
	from, to := head.stretch(since)
	// The room for one character keeps a full ring that moves on from starving the read.
	raw = make([]byte, min(int64(limit), to-from+utf8.UTFMax))
	n, from := l.Read(raw, since)
	stop := from + int64(n)
	short := n < len(raw) && stop < head.end
	return raw[:n], from, short || stop == to && (final || to < head.end)
}

// torn returns how many bytes at the start of raw belong to an earlier character.
// Stray continuation bytes do not, or chained reads of binary output would have gaps.
func (l *Log) torn(raw []byte, from int64, ends bool) int {
	rest := continuation(raw)
	if rest == 0 || from == 0 {
		return 0
	}
	before := make([]byte, min(from, utf8.UTFMax-1))
	n, at := l.Read(before, from-int64(len(before)))
	if at >= from || at+int64(n) < from {
		return rest
	}
	before = before[:from-at]
	begun := unfinished(before)
	if begun == 0 {
		return 0
	}
	whole := slices.Concat(before[len(before)-begun:], raw[:min(len(raw), utf8.UTFMax)])
	if !ends && !utf8.FullRune(whole) {
		return rest
	}
	_, size := utf8.DecodeRune(whole)
	return max(size-begun, 0)
}

// continuation returns how many bytes at the start of p could end a character.
func continuation(p []byte) int {
	n := 0
	for n < min(len(p), utf8.UTFMax-1) && !utf8.RuneStart(p[n]) {
		n++
	}
	return n
}

// unfinished returns how many bytes at the end of p are the start of a character.
func unfinished(p []byte) int {
	for n := 1; n <= min(len(p), utf8.UTFMax-1); n++ {
		if !utf8.FullRune(p[len(p)-n:]) {
			return n
		}
	}
	return 0
}
