package terminal

import (
	"math"
	"unicode"
	"unicode/utf8"

	"github.com/berth-ssh/berth/internal/escape"
)

// maxSequence is where an escape sequence is taken to end, so that one that
// never does cannot hold a reader up.
const maxSequence = 256 << 10

// Plain returns p without escape sequences and without controls other than \n
// and \t, so that \r\n becomes \n. A byte that is not UTF-8 becomes U+FFFD.
func Plain(p []byte) []byte {
	text, _ := appendPlain(make([]byte, 0, len(p)), p, math.MaxInt, true)
	return text
}

// appendPlain adds to dst until that has limit bytes, and returns how much of p
// it used. Unless p ends the output, it stops before anything unfinished.
func appendPlain(dst, p []byte, limit int, ends bool) (text []byte, n int) {
	parser := escape.Parser{Dialect: escape.Log}
	for n < len(p) {
		run := n
		for stop := n + min(len(p)-n, limit-len(dst)); run < stop && p[run] >= ' ' && p[run] <= '~'; {
			run++
		}
		if run > n {
			dst, n = append(dst, p[n:run]...), run
			continue
		}
		if p[n] == escape.ESC {
			size, whole := skipSequence(&parser, p[n:])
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

// skipSequence returns the length of the escape sequence that p starts with, and leaves parser idle.
func skipSequence(parser *escape.Parser, p []byte) (n int, whole bool) {
	p = p[:min(len(p), maxSequence)]
	for n < len(p) {
		_, size := parser.Next(p[n:])
		n += size
		if parser.Idle() {
			return n, true
		}
	}
	*parser = escape.Parser{Dialect: parser.Dialect}
	if n == maxSequence {
		return n - unfinished(p), true
	}
	return n, false
}
