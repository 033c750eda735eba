package screen

import (
	"unicode/utf8"

	"github.com/berth-ssh/berth/internal/escape"
)

// Feed interprets a program's output, which may be cut anywhere.
func (s *Screen) Feed(p []byte) {
	for len(p) > 0 {
		n := 1
		if s.parser.Idle() {
			var skipped int
			skipped, n = s.skipScrolled(p)
			p = p[skipped:]
		}
		p = p[s.interpret(p, n):]
	}
}

// interpret takes at least n bytes of p, stops between sequences if it can, and returns how many it took.
func (s *Screen) interpret(p []byte, n int) (taken int) {
	for taken < len(p) && (taken < n || !s.parser.Idle()) {
		token, size := s.parser.Next(p[taken:])
		taken += size
		switch token.Kind {
		case escape.ASCII:
			s.printASCII(token.Bytes)
		case escape.Unicode:
			for _, r := range string(token.Bytes) {
				s.print(r)
			}
		case escape.Control:
			s.control(token.Final())
		case escape.Escape:
			s.last = 0
			s.escape(string(token.Bytes[1:len(token.Bytes)-1]), token.Final())
		case escape.CSI:
			if s.params.Parse(token) {
				s.csi(&s.params, token.Final())
			}
			s.last = 0
		case escape.StringEnd:
			if len(token.Bytes) > 0 { // BEL, which like any control leaves nothing to repeat
				s.last = 0
			}
		}
	}
	return taken
}

// Pending returns bytes that put a terminal's parser where this screen's is.
func (s *Screen) Pending() []byte { return s.parser.Pending() }

// Last returns the character that REP would repeat, the one thing that neither
// Paint nor Pending carries. It is 0 if there is none.
func (s *Screen) Last() rune { return s.last }

// SetLast restores what Last returned.
func (s *Screen) SetLast(r rune) {
	s.last = 0
	if utf8.ValidRune(r) && Width(r) > 0 {
		s.last = r
	}
}
