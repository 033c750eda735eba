package screen

// Interrupt ends whatever sequence a terminal is in the middle of. CAN does it
// for most; tmux leaves a DCS only at ST.
const Interrupt = "\x18\x1b\\"

// Wipe adds to dst what takes a terminal from any state to the one that Paint
// starts from. Unlike RIS, it spares the scrollback and the user's own settings.
func Wipe(dst []byte) []byte {
	p := &painter{out: dst}
	p.csi("<%du", maxKeyboardStack)
	p.csi("?1049l")
	p.csi("<%du", maxKeyboardStack)
	p.text("\x1b[?9l\x1b[?1000l\x1b[?1002l")
	p.modes(modes{changed: ^mode(0), mouse: 1003, cursorShape: 1, otherKeys: 1}, false)
	p.charsets(cursor{graphics: [2]bool{true, true}, shift: 1}, 'B', shiftIn)
	p.text("\x1b[0m\x1b[?6l\x1b[r\x1b[H\x1b[J")
	return p.out
}

// Leave returns what makes a terminal in this state fit for another program,
// with its text and cursor left where they are. The screen is of no use afterwards.
func (s *Screen) Leave() []byte {
	p := &painter{pen: s.pen}
	if !s.parser.Idle() {
		p.text(Interrupt)
	}
	if s.Alternate() {
		p.popKeyboard(s.keyboard)
		p.unequip(s.cursor)
		p.csi("?1049l")
		wasOrigin := s.origin
		s.setPrivateMode(1049, false)
		// Not every terminal restores origin mode with the cursor.
		p.pen, s.origin = s.pen, s.origin || wasOrigin
	}
	p.popKeyboard(s.keyboard)
	p.unequip(s.cursor)
	p.modes(s.modes, false)
	if s.origin {
		p.csi("?6l")
		p.place(cursor{x: s.column(), y: s.y})
	}
	if s.top != 0 || s.bottom != s.rows-1 {
		p.text("\x1b7\x1b[r\x1b8")
	}
	if !s.usualTabs() {
		s.resetTabs()
		p.text("\x1b7")
		p.tabs(s.tabs)
		p.text("\x1b8")
	}
	return p.out
}

func (p *painter) popKeyboard(stack []int) {
	if len(stack) > 0 {
		p.csi("<%du", len(stack))
	}
}
