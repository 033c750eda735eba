package screen

import "bytes"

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
		if at = bytes.LastIndexByte(run[:at], '\n'); at < 0 {
			return 0, len(run) + 1
		}
	}
	if at = bytes.LastIndexByte(run[:at], '\r'); at < 0 {
		return 0, len(run) + 1
	}
	s.followPen(run[:at])
	return at, len(run) - at + 1
}

// flowing returns the length of the start of p that has only text, cursor
// controls, SGR and EL.
func flowing(p []byte) int {
	n := 0
	for {
		i := bytes.IndexByte(p[n:], esc)
		if i < 0 {
			return len(p)
		}
		n += i
		size := penOrErase(p[n:])
		if size == 0 {
			return n
		}
		n += size
	}
}

// penOrErase returns the length of the SGR or EL that p starts with, or 0.
func penOrErase(p []byte) int {
	if len(p) < 3 || p[1] != '[' {
		return 0
	}
	for i, b := range p[2:min(len(p), maxSequence)] {
		if b == 'm' || b == 'K' {
			return i + 3
		}
		if b < '0' || b > ';' {
			break
		}
	}
	return 0
}

// followPen applies the changes of pen and character set in a flowing run.
func (s *Screen) followPen(run []byte) {
	if bytes.IndexByte(run, shiftOut) >= 0 || bytes.IndexByte(run, shiftIn) >= 0 {
		s.control(run[bytes.LastIndexAny(run, "\x0e\x0f")])
	}
	first := bytes.IndexByte(run, esc)
	if first < 0 {
		return
	}
	// Nothing before the last reset has any effect.
	at := len(run)
	for at > first {
		at = bytes.LastIndexByte(run[:at], esc)
		if rest := bytes.TrimLeft(run[at+2:], "0"); rest[0] == 'm' ||
			rest[0] == ';' && run[at+penOrErase(run[at:])-1] == 'm' {
			break
		}
	}
	for run = run[at:]; len(run) > 0; {
		size := penOrErase(run)
		if run[size-1] == 'm' && s.parser.params.parse(run[2:size-1]) {
			s.pen.apply(&s.parser.params)
		}
		next := bytes.IndexByte(run[size:], esc)
		if next < 0 {
			return
		}
		run = run[size+next:]
	}
}
