package screen

import "unicode/utf8"

const (
	bel      = 0x07
	shiftOut = 0x0e
	shiftIn  = 0x0f
	can      = 0x18
	sub      = 0x1a
	esc      = 0x1b
	del      = 0x7f
)

// A longer sequence is ignored, as are further parameters.
const (
	maxSequence = 256
	maxParams   = 32
	maxValue    = 1<<16 - 1
)

type state uint8

const (
	ground state = iota
	inCharacter
	inEscape
	inCSI
	inOSC    // up to BEL or ST
	inString // DCS, SOS, PM or APC, up to ST
)

// The parser follows ECMA-48 as a UTF-8 xterm does, so C1 controls mean nothing.
type parser struct {
	state   state
	pending []byte
	params  params
}

// Pending returns bytes that put a terminal's parser where this one is, inside
// a character or a sequence. A control string comes back as one that means nothing.
func (s *Screen) Pending() []byte {
	switch s.parser.state {
	case ground:
		return nil
	case inOSC:
		return []byte("\x1b]99999;")
	case inString:
		return []byte("\x1b^")
	}
	return s.parser.pending
}

// Last returns the character that REP would repeat, the one thing that neither
// Paint nor Pending carries. It is 0 if there is none.
func (s *Screen) Last() rune { return s.last }

// SetLast restores what Last returned.
func (s *Screen) SetLast(r rune) {
	if s.last = 0; utf8.ValidRune(r) && cellsFor(r) > 0 {
		s.last = r
	}
}

// Feed interprets a program's output, which may be cut anywhere.
func (s *Screen) Feed(p []byte) {
	for len(p) > 0 {
		n := 1
		if s.parser.state == ground {
			var skipped int
			skipped, n = s.skipScrolled(p)
			p = p[skipped:]
		}
		p = p[s.parse(p, n):]
	}
}

// parse interprets at least n bytes of p, stops between sequences if it can,
// and returns how many it took.
func (s *Screen) parse(p []byte, n int) int {
	i := 0
	for i < len(p) && (i < n || s.parser.state != ground) {
		switch b := p[i]; {
		case s.parser.state != ground:
			i += s.resume(p[i:])
		case b == esc:
			s.parser.state, s.parser.pending = inEscape, append(s.parser.pending[:0], esc)
			i++
		case b < ' ' || b == del:
			s.control(b)
			i++
		case b < del:
			start := i
			for i < len(p) && p[i] >= ' ' && p[i] < del {
				i++
			}
			s.printASCII(p[start:i])
		case utf8.FullRune(p[i:]):
			r, size := utf8.DecodeRune(p[i:])
			s.print(r)
			i += size
		default:
			s.parser.state, s.parser.pending = inCharacter, append(s.parser.pending[:0], p[i:]...)
			i = len(p)
		}
	}
	return i
}

// resume goes on with an unfinished character or sequence and returns how many
// bytes it took. If that is none, it has returned to the ground state.
func (s *Screen) resume(p []byte) int {
	ps := &s.parser
	switch b := p[0]; {
	case ps.state == inCharacter:
		return s.resumeCharacter(b)
	case b == esc || b == can || b == sub:
		ps.state = ground
		return 0
	case ps.state == inOSC || ps.state == inString:
		if b == bel && ps.state == inOSC {
			ps.state, s.last = ground, 0
		}
		n := 1
		for ps.state != ground && n < len(p) && p[n] >= ' ' {
			n++
		}
		return n
	case b < ' ' || b == del:
		s.control(b)
		return 1
	case b > del:
		ps.state = ground
		return 0
	case ps.state == inCSI:
		return s.resumeCSI(p)
	default:
		s.resumeEscape(b)
		return 1
	}
}

func (s *Screen) resumeCharacter(b byte) int {
	ps := &s.parser
	if ps.pending = append(ps.pending, b); !utf8.FullRune(ps.pending) {
		return 1
	}
	ps.state = ground
	r, size := utf8.DecodeRune(ps.pending)
	if size == len(ps.pending) {
		s.print(r)
		return 1
	}
	for range len(ps.pending) - 1 {
		s.print(utf8.RuneError)
	}
	return 0
}

func (s *Screen) resumeEscape(b byte) {
	ps := &s.parser
	bare := len(ps.pending) == 1
	switch {
	case b < '0':
		if len(ps.pending) < 3 { // none with two intermediates is known
			ps.pending = append(ps.pending, b)
		}
	case bare && b == '[':
		ps.state, ps.pending = inCSI, append(ps.pending, b)
	case bare && b == ']':
		ps.state = inOSC
	case bare && StartsString(b):
		ps.state = inString
	default:
		ps.state, s.last = ground, 0
		s.escape(string(ps.pending[1:]), b)
	}
}

// StartsString reports whether ESC b opens a control string: OSC, DCS, SOS, PM,
// APC, or the window title of screen and tmux.
func StartsString(b byte) bool {
	return b == ']' || b == 'P' || b == 'X' || b == '^' || b == '_' || b == 'k'
}

func (s *Screen) resumeCSI(p []byte) int {
	ps := &s.parser
	n := 0
	for ; n < len(p) && p[n] >= ' ' && p[n] < '@'; n++ {
		if ps.pending = append(ps.pending, p[n]); len(ps.pending) > maxSequence {
			// A parameter after an intermediate makes any terminal ignore the rest.
			ps.pending = append(ps.pending[:2], " 0"...)
		}
	}
	if n == len(p) || p[n] < '@' || p[n] >= del {
		return n
	}
	if ps.params.parse(ps.pending[2:]) {
		s.csi(&ps.params, p[n])
	}
	ps.state, s.last = ground, 0
	return n + 1
}

// params are the parts of a control sequence between CSI and its final byte.
type params struct {
	private, intermediate byte
	n                     int
	values                [maxParams]int
	colon                 [maxParams]bool // whether a colon came before the value
}

func (p *params) parse(text []byte) (ok bool) {
	p.private, p.intermediate, p.n, p.values[0] = 0, 0, 0, 0
	if len(text) > 0 && text[0] >= '<' {
		p.private, text = text[0], text[1:]
	}
	if last := len(text) - 1; last >= 0 && text[last] < '0' {
		p.intermediate, text = text[last], text[:last]
	}
	if len(text) > 0 {
		p.n = 1
	}
	for _, b := range text {
		switch {
		case b >= '0' && b <= '9':
			p.values[p.n-1] = min(p.values[p.n-1]*10+int(b-'0'), maxValue)
		case b != ';' && b != ':':
			return false
		case p.n == maxParams:
			return true
		default:
			p.values[p.n], p.colon[p.n] = 0, b == ':'
			p.n++
		}
	}
	return true
}

// get returns parameter i, or otherwise if it is absent or 0.
func (p *params) get(i, otherwise int) int {
	if i >= p.n || p.values[i] == 0 {
		return otherwise
	}
	return p.values[i]
}
