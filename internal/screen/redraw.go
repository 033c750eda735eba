package screen

import (
	"slices"

	"github.com/berth-ssh/berth/internal/escape"
)

// MaxSequence is where a Transcript takes an escape sequence to end, so that one that never does cannot hold a reader up.
const MaxSequence = 256 << 10

// sequence follows the escape sequence that p starts with, and returns its length. It leaves the parser idle.
func (t *Transcript) sequence(p []byte) (n int, whole bool) {
	p = p[:min(len(p), MaxSequence)]
	for n < len(p) {
		token, size := t.parser.Next(p[n:])
		n += size
		if !t.parser.Idle() {
			continue
		}
		switch _, switches := Switches(token); {
		case switches:
			t.freshRow()
		case token.Kind == escape.CSI && t.params.Parse(token) && t.params.Private == 0 && t.params.Intermediate == 0:
			t.csi(&t.params, token.Final())
		case token.Kind == escape.Escape && len(token.Bytes) == 2:
			t.escape(token.Final())
		}
		return n, true
	}
	t.parser = escape.Parser{Dialect: escape.Log}
	return n, n == MaxSequence
}

func (t *Transcript) escape(final byte) {
	switch final {
	case '7': // DECSC
		t.saved, t.jumpedTo = mark{t.rows[t.y], t.rows[len(t.rows)-1], t.x}, 0
	case '8': // DECRC
		t.restoreCursor()
	case 'D', 'E': // IND, NEL
		t.character('\n')
	case 'M': // RI
		t.moveRows(-1)
	}
}

func (t *Transcript) csi(p *escape.Params, final byte) {
	n, r := min(p.Get(0, 1), t.cols), t.rows[t.y]
	switch final {
	case 'A': // CUU
		t.moveRows(-p.Get(0, 1))
	case 'B', 'e': // CUD, VPR
		t.moveRows(p.Get(0, 1))
	case 'C', 'a': // CUF, HPR
		t.x = min(t.x+n, t.cols-1)
	case 'D': // CUB
		t.x = max(min(t.x, t.cols-1)-p.Get(0, 1), 0)
	case 'E': // CNL
		t.moveRows(p.Get(0, 1))
		t.x = 0
	case 'F': // CPL
		t.moveRows(-p.Get(0, 1))
		t.x = 0
	case 'G', '`': // CHA, HPA
		t.x = n - 1
	case 'H', 'f': // CUP, HVP
		t.jump(p.Get(0, 1), min(p.Get(1, 1), t.cols)-1)
	case 'd': // VPA
		t.jump(p.Get(0, 1), t.x)
	case 'J': // ED
		t.eraseDisplay(p.Get(0, 0))
	case 'K': // EL
		t.eraseLine(p.Get(0, 0))
	case 'X': // ECH
		t.erase(t.x, t.x+n)
	case '@': // ICH
		if t.x < len(r.cells) && t.room(n) {
			r.insert(t.x, n, t.cols, 0)
			t.inexact = true
		}
	case 'P': // DCH
		if t.x < len(r.cells) {
			r.remove(t.x, n, t.cols, 0)
			t.inexact = true
		}
	case 's': // SCOSC
		t.escape('7')
	case 'u': // SCORC
		t.restoreCursor()
	}
}

// moveRows stops at the last row, as at the bottom of a screen. Above the first, it makes blank ones for those that came before Resume.
func (t *Transcript) moveRows(n int) {
	if missing := min(-n-t.y, MaxRows-len(t.rows)); missing > 0 && t.above {
		if !t.room(missing) {
			return
		}
		rows := make([]*row, missing)
		for i := range rows {
			rows[i] = &row{earlier: true}
		}
		t.rows, t.y, t.inexact = append(rows, t.rows...), t.y+missing, true
	}
	t.x, t.y, t.jumpedTo = min(t.x, t.cols-1), min(max(t.y+n, 0), len(t.rows)-1), 0
	t.reach = len(t.rows[t.y].cells)
}

// jump is for a move to a row of the screen. Which line is there is not known, so it starts a new one, and draws over nothing.
func (t *Transcript) jump(row, x int) {
	if row == t.jumpedTo || t.freshRow() {
		t.x, t.jumpedTo = x, row
	}
}

// freshRow moves to an empty row below all others, unless there is no room for it.
func (t *Transcript) freshRow() bool {
	last := t.rows[len(t.rows)-1]
	used := len(last.cells) > 0 || last.earlier && t.resumed > 0
	if used && !t.room(1) {
		return false
	}
	t.x, t.y, t.reach, t.jumpedTo = 0, len(t.rows)-1, 0, 0
	if used {
		t.down()
	}
	return true
}

// restoreCursor also drops a status line: one that a program has jumped to, drawn and come back from.
func (t *Transcript) restoreCursor() {
	y, last := slices.Index(t.rows, t.saved.row), slices.Index(t.rows, t.saved.last)
	if y < 0 {
		return
	}
	if t.jumpedTo != 0 && last >= y {
		t.rows = t.rows[:last+1]
		if y == last {
			t.rows[y].erase(t.saved.x, t.cols, t.cols, 0)
		}
		t.inexact = true
	}
	t.x, t.y, t.jumpedTo = t.saved.x, y, 0
}

func (t *Transcript) erase(from, to int) {
	r := t.rows[t.y]
	if from < len(r.cells) {
		r.erase(from, to, t.cols, 0)
		t.inexact = true
	}
}

func (t *Transcript) eraseLine(part int) {
	switch part {
	case 0:
		t.erase(t.x, t.cols)
	case 1:
		t.erase(0, t.x+1)
	case 2:
		t.erase(0, t.cols)
	}
}

// eraseDisplay keeps a screen that is cleared as a whole, as tmux and VTE do in their scrollback.
func (t *Transcript) eraseDisplay(part int) {
	switch part {
	case 0:
		t.eraseLine(0)
		t.rows, t.inexact = t.rows[:t.y+1], t.inexact || t.y+1 < len(t.rows)
	case 2:
		t.freshRow()
	}
}
