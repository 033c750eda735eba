package journal

import (
	"strings"
	"unicode/utf8"
)

// maxSequence is how much of an escape sequence is kept. No key or cursor movement is longer.
const maxSequence = 32

// decoder splits a stream into characters and escape sequences (ECMA-48), wherever its writes end.
type decoder struct {
	keyboard bool // ESC O has a third byte, and ESC P and the like are keys with Alt
	pending  []byte
	inString bool // in an OSC, DCS or the like, which says nothing about a line
}

// next takes a byte. It returns a character, or ESC and the rest of a sequence, or false until one is complete.
func (d *decoder) next(b byte) (r rune, sequence string, ok bool) {
	if d.inString {
		if d.inString = b != bel && b != esc && (!d.keyboard || b >= ' '); d.inString || b == bel {
			return 0, "", false
		}
	}
	switch {
	case len(d.pending) > 0 && d.pending[0] == esc:
		return d.inSequence(b)
	case b == esc:
		d.pending = append(d.pending[:0], b)
		return 0, "", false
	case b < utf8.RuneSelf:
		d.pending = d.pending[:0]
		return rune(b), "", true
	case utf8.RuneStart(b):
		d.pending = d.pending[:0]
	}
	if d.pending = append(d.pending, b); !utf8.FullRune(d.pending) {
		return 0, "", false
	}
	r, _ = utf8.DecodeRune(d.pending)
	d.pending = d.pending[:0]
	return r, "", true
}

func (d *decoder) inSequence(b byte) (rune, string, bool) {
	first := len(d.pending) == 1
	if b < ' ' { // a control is never part of one: Enter after a lone Escape is still Enter
		d.pending = d.pending[:0]
		return d.next(b)
	}
	if len(d.pending) < maxSequence {
		d.pending = append(d.pending, b)
	}
	var more bool
	switch {
	case first && (b == ']' || !d.keyboard && strings.IndexByte("PX^_", b) >= 0):
		d.pending, d.inString = d.pending[:0], true
		more = true
	case first:
		more = b == '[' || d.keyboard && b == 'O' || !d.keyboard && b < '0'
	case d.pending[1] == '[':
		more = b < '@'
	}
	if more {
		return 0, "", false
	}
	sequence := string(d.pending[1:])
	d.pending = d.pending[:0]
	return esc, sequence, true
}
