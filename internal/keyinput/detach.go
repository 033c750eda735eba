package keyinput

import (
	"bytes"

	"github.com/berth-ssh/berth/internal/escape"
)

// detachKey is Ctrl-\, as a terminal sends it until a program asks for another encoding.
const detachKey = 0x1c

// Modifiers are sent as one more than their sum.
const (
	control = 4
	// locks are Caps Lock and Num Lock.
	locks = 64 | 128
	// released is the kitty protocol's event for a key that comes up.
	released = 3
)

func isDetachKey(piece []byte) bool {
	if len(piece) == 1 {
		return piece[0] == detachKey
	}
	p, ok := parameters(piece)
	if !ok || p.Private != 0 || p.Intermediate != 0 {
		return false
	}
	fields := splitFields(&p)
	field := func(i, j int) int {
		if i < len(fields) && j < len(fields[i]) {
			return fields[i][j]
		}
		return 0
	}
	onlyControl := (field(1, 0)-1)&^locks == control
	switch piece[len(piece)-1] {
	case '~': // xterm's modifyOtherKeys: 27 ; MODIFIERS ; KEY
		return field(0, 0) == 27 && onlyControl && field(2, 0) == '\\'
	case 'u': // kitty's protocol: KEY : SHIFTED : KEY ON A US LAYOUT ; MODIFIERS : EVENT
		isKey := field(0, 0) == '\\' || field(0, 0) > escape.DEL && field(0, 2) == '\\'
		return isKey && onlyControl && field(1, 1) != released
	case '_': // Windows Terminal's input mode: KEY ; SCAN CODE ; CHARACTER ; DOWN ; ...
		return field(2, 0) == detachKey && field(3, 0) == 1
	}
	return false
}

// parameters parses a piece that is a control sequence.
func parameters(piece []byte) (p escape.Params, ok bool) {
	ok = len(piece) > 2 && bytes.HasPrefix(piece, []byte("\x1b[")) && p.Parse(escape.Token{Kind: escape.CSI, Bytes: piece})
	return p, ok
}

// splitFields groups the values that colons join.
func splitFields(p *escape.Params) (fields [][]int) {
	for i, value := range p.Values[:p.N] {
		if i == 0 || !p.Colon[i] {
			fields = append(fields, nil)
		}
		fields[len(fields)-1] = append(fields[len(fields)-1], value)
	}
	return fields
}
