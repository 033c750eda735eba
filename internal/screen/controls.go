package screen

import "github.com/berth-ssh/berth/internal/escape"

const (
	shiftOut = 0x0e
	shiftIn  = 0x0f
)

func (s *Screen) control(b byte) {
	s.last = 0
	switch b {
	case '\b':
		s.x = max(s.column()-1, 0)
	case '\t':
		if s.x < s.cols {
			from := s.x
			s.tab(1, 1)
			s.lines[s.y].pad(from, s.x)
		}
	case '\n', '\v', '\f':
		s.index()
	case '\r':
		s.x = 0
	case shiftOut:
		s.shift = 1
	case shiftIn:
		s.shift = 0
	}
}

func (s *Screen) escape(intermediates string, final byte) {
	switch intermediates {
	case "(":
		s.graphics[0] = final == '0'
	case ")":
		s.graphics[1] = final == '0'
	case "":
		switch final {
		case '7': // DECSC
			s.saveCursor()
		case '8': // DECRC
			s.restoreCursor()
		case '=', '>': // DECKPAM, DECKPNM
			s.modes.set(keypad, final == '=')
		case 'D': // IND
			s.index()
		case 'E': // NEL
			s.index()
			s.x = 0
		case 'H': // HTS
			s.tabs[s.column()] = true
		case 'M': // RI
			s.reverseIndex()
		case 'c': // RIS
			s.reset()
		}
	}
}

func (s *Screen) csi(p *escape.Params, final byte) {
	switch {
	case p.Private == 0 && p.Intermediate == 0:
		s.standardCSI(p, final)
	case p.Private == 0 && p.Intermediate == ' ' && final == 'q': // DECSCUSR
		s.modes.cursorShape = min(p.Get(0, 0), maxCursorShape)
	case p.Private == 0 && p.Intermediate == '!' && final == 'p':
		s.softReset()
	case p.Intermediate != 0:
	case p.Private == '?' && (final == 'h' || final == 'l'):
		for _, mode := range p.Values[:p.N] {
			s.setPrivateMode(mode, final == 'h')
		}
	case p.Private == '?' && (final == 'J' || final == 'K'): // no cell is protected
		s.standardCSI(p, final)
	case p.Private == '>' && final == 'm' && p.Get(0, 4) == 4: // XTMODKEYS
		s.modes.otherKeys = min(p.Get(1, 0), maxOtherKeys)
	case final == 'u':
		s.setKeyboard(p)
	}
}

func (s *Screen) standardCSI(p *escape.Params, final byte) {
	n, l := p.Get(0, 1), s.lines[s.y]
	switch final {
	case 'm': // SGR
		s.pen.apply(p)
	case 'A': // CUU
		s.moveRows(-n)
	case 'B', 'e': // CUD, VPR
		s.moveRows(n)
	case 'C', 'a': // CUF, HPR
		s.x = min(s.x+n, s.cols-1)
	case 'D': // CUB
		s.x = max(s.column()-n, 0)
	case 'E': // CNL
		s.moveRows(n)
		s.x = 0
	case 'F': // CPL
		s.moveRows(-n)
		s.x = 0
	case 'G', '`': // CHA, HPA
		s.x = min(n, s.cols) - 1
	case 'H', 'f': // CUP, HVP
		s.moveTo(p.Get(1, 1)-1, n-1)
	case 'd': // VPA
		s.moveTo(s.x, n-1)
	case 'I': // CHT
		s.tab(n, 1)
	case 'Z': // CBT
		s.tab(n, -1)
	case 'g': // TBC
		switch p.Get(0, 0) {
		case 0:
			s.tabs[s.column()] = false
		case 3:
			clear(s.tabs)
		}
	case 'J': // ED
		s.eraseDisplay(p.Get(0, 0))
	case 'K': // EL
		s.eraseLine(p.Get(0, 0))
	case 'X': // ECH
		l.erase(s.x, s.x+n, s.cols, s.pen.bg)
	case '@': // ICH
		s.x = s.column()
		l.insert(s.x, n, s.cols, s.pen.bg)
	case 'P': // DCH
		s.x = s.column()
		l.remove(s.x, n, s.cols, s.pen.bg)
	case 'L', 'M': // IL, DL
		s.shiftLines(n, final == 'L')
	case 'S': // SU
		s.scroll(n)
	case 'T': // SD
		s.pushDown(s.top, n)
	case 'b': // REP; as in tmux, no further than the end of the row
		for n = min(n, s.cols-s.x); n > 0 && s.last != 0; n-- {
			s.print(s.last)
		}
	case 'h', 'l': // SM, RM
		for _, mode := range p.Values[:p.N] {
			if mode == 4 {
				s.modes.set(insertMode, final == 'h')
			}
		}
	case 'r': // DECSTBM
		if bottom := min(p.Get(1, s.rows), s.rows); n < bottom {
			s.top, s.bottom = n-1, bottom-1
			s.moveTo(0, 0)
		}
	case 's': // SCOSC
		s.saveCursor()
	case 'u': // SCORC
		s.restoreCursor()
	}
}

func (s *Screen) eraseLine(part int) {
	switch l := s.lines[s.y]; part {
	case 0:
		l.erase(s.x, s.cols, s.cols, s.pen.bg)
	case 1:
		l.erase(0, s.x+1, s.cols, s.pen.bg)
	case 2:
		l.erase(0, s.cols, s.cols, s.pen.bg)
	}
}

func (s *Screen) eraseDisplay(part int) {
	switch {
	case part == 2 || part == 0 && s.x == 0 && s.y == 0:
		// As in tmux and VTE, what is cleared goes to the scrollback.
		if s.history != nil && !s.Alternate() {
			s.history.add(s.lines[:usedLines(s.lines)])
		}
		clearLines(s.lines, s.pen.bg)
	case part == 0:
		s.eraseLine(0)
		clearLines(s.lines[s.y+1:], s.pen.bg)
	case part == 1:
		s.eraseLine(1)
		clearLines(s.lines[:s.y], s.pen.bg)
	case part == 3:
		s.history.clear()
	}
}
