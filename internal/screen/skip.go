package screen

import (
	"bytes"

	"github.com/berth-ssh/berth/internal/escape"
)

// skipScrolled passes over the start of p if that would scroll out of sight
// anyway, which is nearly all of a large output. It returns how much it
// skipped, and how much more to parse before it is worth asking again.
func (s *Screen) skipScrolled(p []byte) (skipped, parse int) {
	if s.history != nil || s.top != 0 || s.bottom != s.rows-1 {
		return 0, min(len(p), 4096)
	}
	run := p[:flowing(p)]
	// From any row, one screenful of line feeds reaches the bottom and a second
	// one scrolls everything away. Only the column and the pen then matter, and
	// after a carriage return the column is known.
	at := len(run)
	for range 2 * s.rows {
		at = bytes.LastIndexByte(run[:at], '\n')
		if at < 0 {
			return 0, len(run) + 1
		}
	}
	at = bytes.LastIndexByte(run[:at], '\r')
	if at < 0 {
		return 0, len(run) + 1
	}
	s.followPen(run[:at])
	return at, len(run) - at + 1
}

// flowing returns the length of the start of p that has only text, cursor
// controls, SGR and EL.
func flowing(p []byte) int {
	var parser escape.Parser
	n := parser.SkipText(p)
	for n < len(p) {
		token, size := parser.Next(p[n:])
		if token.Kind != escape.CSI || token.Final() != 'm' && token.Final() != 'K' || isPrivate(token) {
			break
		}
		n += size
		n += parser.SkipText(p[n:])
	}
	return n
}

func isPrivate(csi escape.Token) bool { return csi.Bytes[2] >= '<' && csi.Bytes[2] <= '?' }

// followPen applies the changes of pen and character set in a flowing run.
func (s *Screen) followPen(run []byte) {
	if bytes.IndexByte(run, shiftOut) >= 0 || bytes.IndexByte(run, shiftIn) >= 0 {
		s.control(run[bytes.LastIndexAny(run, "\x0e\x0f")])
	}
	// Nothing before the last reset has any effect.
	at, first := len(run), s.parser.SkipText(run)
	for at > first {
		at = bytes.LastIndexByte(run[:at], escape.ESC)
		token, _ := s.parser.Next(run[at:])
		if s.parseSGR(token) && s.params.Get(0, 0) == 0 {
			break
		}
	}
	for at < len(run) {
		token, size := s.parser.Next(run[at:])
		if s.parseSGR(token) {
			s.pen.apply(&s.params)
		}
		at += size
		at += s.parser.SkipText(run[at:])
	}
}

// parseSGR reports whether a sequence of a flowing run is SGR, and if so leaves its parameters in s.params.
func (s *Screen) parseSGR(csi escape.Token) bool {
	return csi.Final() == 'm' && s.params.Parse(csi) && s.params.Intermediate == 0
}
