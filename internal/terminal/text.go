package terminal

import (
	"slices"
	"unicode/utf8"
)

// A Chunk is the result of a bounded read.
type Chunk struct {
	Text    []byte
	Next    int64  // where the next read starts
	Skipped int64  // how many bytes before Text are no longer kept
	Notes   []Note // those from since to Next, both included
}

// Text returns at most limit bytes (or 4, if that is more) from since on, and
// never a part of a character: a torn one at the start counts as skipped, and
// an unfinished one at the end waits, unless final says that the output has ended.
// With plain, the text is as from Plain, and the read does not end inside a
// sequence; it can then be empty although Next has advanced.
func (l *Log) Text(since int64, limit int, plain, final bool) Chunk {
	since, limit = max(since, 0), max(limit, utf8.UTFMax)
	raw, from, ends := l.window(since, limit, final)
	if torn := l.torn(raw, from, ends); torn > 0 {
		raw, from, ends = l.window(from+int64(torn), limit, final)
	}
	text, n := raw, len(raw)
	if plain {
		text, n = appendPlain(nil, raw, limit, ends)
		if n == 0 && len(raw) == limit {
			// One sequence fills the window. It adds no text, so look further.
			raw, from, ends = l.window(from, limit+maxSequence, final)
			text, n = appendPlain(nil, raw, limit, ends)
		}
	} else if !ends {
		n -= unfinished(raw)
		text = raw[:n]
	}
	next := from + int64(n)
	return Chunk{Text: text, Next: next, Skipped: max(from-since, 0), Notes: l.notesWithin(min(since, next), next)}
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
