package terminal

import (
	"math"
	"unicode"
	"unicode/utf8"

	"github.com/berth-ssh/berth/internal/terminal/internal/screen"
)

// maxSequence is where an escape sequence is taken to end, so that one that
// never does cannot hold a reader up.
const maxSequence = 256 << 10

const (
	bel = 0x07
	can = 0x18
	sub = 0x1a
	esc = 0x1b
)

// Plain returns p without escape sequences and without controls other than \n
// and \t, so that \r\n becomes \n. A byte that is not UTF-8 becomes U+FFFD.
func Plain(p []byte) []byte {
	text, _ := appendPlain(make([]byte, 0, len(p)), p, math.MaxInt, true)
	return text
}

// appendPlain adds to dst until that has limit bytes, and returns how much of p
// it used. Unless p ends the output, it stops before anything unfinished.
func appendPlain(dst, p []byte, limit int, ends bool) (text []byte, n int) {
	for n < len(p) {
		run := n
		for stop := n + min(len(p)-n, limit-len(dst)); run < stop && p[run] >= ' ' && p[run] <= '~'; {
			run++
		}
		if run > n {
			dst, n = append(dst, p[n:run]...), run
			continue
		}
		if p[n] == esc {
			size, whole := sequence(p[n:])
			if !whole && !ends {
				break
			}
			n += size
			continue
		}
		if !ends && !utf8.FullRune(p[n:]) {
			break
		}
		r, size := utf8.DecodeRune(p[n:])
		if r == '\n' || r == '\t' || !unicode.IsControl(r) {
			if len(dst)+utf8.RuneLen(r) > limit {
				break
			}
			dst = utf8.AppendRune(dst, r)
		}
		n += size
	}
	return dst, n
}

// sequence returns the length of the escape sequence that p starts with.
// Unlike in a terminal, a newline ends any: a stray ESC ] in a log must not
// hide everything after it.
func sequence(p []byte) (n int, whole bool) {
	if len(p) < 2 {
		return len(p), false
	}
	p = p[:min(len(p), maxSequence)]
	n, firstFinal := 1, byte('0')
	if p[1] == '[' {
		n, firstFinal = 2, '@'
	}
	for inString := screen.StartsString(p[1]); n < len(p); n++ {
		switch b := p[n]; {
		case inString && b == esc && n+1 == len(p): // perhaps the start of ST
		case inString && b == esc && p[n+1] == '\\':
			return n + 2, true
		case b == '\n' || b == esc || b == can || b == sub:
			return n, true
		case inString:
			if b == bel {
				return n + 1, true
			}
		case b >= utf8.RuneSelf:
			return n, true
		case b >= firstFinal && b <= '~':
			return n + 1, true
		}
	}
	if n == maxSequence {
		return n - unfinished(p), true
	}
	return n, false
}
