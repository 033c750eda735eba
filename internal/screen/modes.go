package screen

import (
	"slices"

	"github.com/berth-ssh/berth/internal/escape"
)

// A mode is a switch that is not as a terminal starts.
type mode uint16

const (
	cursorKeys mode = 1 << iota
	reverseVideo
	noWrap
	hiddenCursor
	focusEvents
	mouseUTF8
	mouseURXVT
	mouseSGR
	mousePixels
	bracketedPaste
	insertMode
	keypad
)

// privateModes are the DEC private modes that are plain switches. Only what is
// listed is ever restored, which leaves out those that answer when set (2048).
var privateModes = [...]struct {
	mode    mode
	number  int
	usually bool
}{
	{cursorKeys, 1, false},
	{reverseVideo, 5, false},
	{noWrap, 7, true},
	{hiddenCursor, 25, true},
	{focusEvents, 1004, false},
	{mouseUTF8, 1005, false},
	{mouseURXVT, 1015, false},
	{mouseSGR, 1006, false},
	{mousePixels, 1016, false},
	{bracketedPaste, 2004, false},
}

const (
	maxCursorShape   = 6
	maxOtherKeys     = 3
	maxKeyboardStack = 8
	keyboardFlags    = 31
)

type modes struct {
	changed     mode
	mouse       int // the number of the tracking mode in force, or 0
	cursorShape int
	otherKeys   int // xterm's modifyOtherKeys
}

// has reports whether any of these modes is in force.
func (m *modes) has(these mode) bool { return m.changed&these != 0 }

func (m *modes) set(which mode, on bool) {
	m.changed &^= which
	if on {
		m.changed |= which
	}
}

func (s *Screen) setPrivateMode(number int, on bool) {
	switch number {
	case 6:
		s.origin = on
		s.moveTo(0, 0)
	case 66:
		s.modes.set(keypad, on)
	case 9, 1000, 1002, 1003:
		s.modes.mouse = 0
		if on {
			s.modes.mouse = number
		}
	case 47, 1047:
		s.showAlternate(on)
	case 1048, 1049:
		if on {
			s.saveCursor()
		}
		if number == 1049 {
			s.showAlternate(on)
		}
		if !on {
			s.restoreCursor()
		}
	}
	for _, m := range privateModes {
		if m.number == number {
			s.modes.set(m.mode, on != m.usually)
		}
	}
}

// Switches reports whether a token chooses between the primary and the alternate screen, and which it chooses.
func Switches(token escape.Token) (alternate, ok bool) {
	if token.Kind == escape.Escape {
		return false, string(token.Bytes) == "\x1bc" // RIS
	}
	if token.Kind != escape.CSI || token.Final() != 'h' && token.Final() != 'l' {
		return false, false
	}
	var p escape.Params
	if !p.Parse(token) || p.Private != '?' || p.Intermediate != 0 {
		return false, false
	}
	return token.Final() == 'h', slices.ContainsFunc(p.Values[:p.N], func(n int) bool { return n == 47 || n == 1047 || n == 1049 })
}

// showAlternate keeps nothing of the alternate screen while it is out of sight.
func (s *Screen) showAlternate(on bool) {
	s.history.noteSwitch()
	if on == s.Alternate() {
		return
	}
	s.alternate = page{lines: s.alternate.lines}
	clearLines(s.alternate.lines, 0)
	s.page = &s.primary
	if on {
		s.page = &s.alternate
	}
}

// setKeyboard follows the kitty keyboard protocol.
func (s *Screen) setKeyboard(p *escape.Params) {
	flags := p.Get(0, 0) & keyboardFlags
	switch p.Private {
	case '>':
		s.keyboard = append(s.keyboard, flags)
		s.keyboard = s.keyboard[max(len(s.keyboard)-maxKeyboardStack, 0):]
	case '<':
		s.keyboard = s.keyboard[:max(len(s.keyboard)-p.Get(0, 1), 0)]
	case '=':
		if len(s.keyboard) == 0 {
			s.keyboard = append(s.keyboard, 0)
		}
		switch top := &s.keyboard[len(s.keyboard)-1]; p.Get(1, 1) {
		case 1:
			*top = flags
		case 2:
			*top |= flags
		case 3:
			*top &^= flags
		}
		if len(s.keyboard) == 1 && s.keyboard[0] == 0 {
			s.keyboard = nil
		}
	}
}
