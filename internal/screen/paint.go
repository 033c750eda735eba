package screen

import (
	"fmt"

	"github.com/berth-ssh/berth/internal/escape"
)

// A painter writes to a terminal whose pen it keeps track of.
type painter struct {
	out      []byte
	pen      style
	clusters *clusters
}

func (p *painter) text(s string) { p.out = append(p.out, s...) }

func (p *painter) csi(format string, args ...any) {
	p.out = fmt.Appendf(append(p.out, "\x1b["...), format, args...)
}

func (p *painter) setPen(pen style) {
	if pen != p.pen {
		p.out, p.pen = pen.appendSGR(p.out), pen
	}
}

func (p *painter) cells(cells []cell) {
	for i := range cells {
		c := &cells[i]
		if c.style != p.pen {
			p.setPen(c.style)
		}
		if c.r >= ' ' && c.r < escape.DEL {
			p.out = append(p.out, byte(c.r))
		} else {
			p.out = p.clusters.appendText(p.out, c.r)
		}
	}
}

// Paint adds to dst what takes a blank terminal of the same size, with nothing
// set and its cursor at home, to this state.
func (s *Screen) Paint(dst []byte) []byte {
	p := &painter{out: dst, clusters: &s.clusters}
	if !s.usualTabs() {
		p.tabs(s.tabs)
		p.text("\r")
	}
	p.page(&s.primary, s.cols, s.Alternate())
	if s.Alternate() {
		p.page(&s.alternate, s.cols, false)
	}
	if s.top != 0 || s.bottom != s.rows-1 {
		p.csi("%d;%dr", s.top+1, s.bottom+1)
	}
	c := s.cursor
	if c.origin {
		c.y -= s.top
	}
	if c.x == s.cols {
		// Only printing in the last column leaves a wrap pending.
		l := s.lines[s.y]
		c.x--
		if l.at(c.x).r == wideTail {
			c.x--
		}
		p.place(c)
		p.cells([]cell{l.at(c.x)})
	} else {
		p.place(c)
	}
	p.equip(c)
	p.modes(s.modes, true)
	return p.out
}

// page draws on a blank screen from home. With leave, it goes on to the
// alternate screen, and leaves that blank with the cursor at home.
func (p *painter) page(page *page, cols int, leave bool) {
	p.lines(page.lines, cols)
	for _, flags := range page.keyboard {
		p.csi(">%du", flags)
	}
	p.place(page.saved)
	p.equip(page.saved)
	p.text("\x1b7")
	if leave {
		p.csi("?1049h")
	}
	p.unequip(page.saved)
	if page.saved.origin {
		p.csi("?6l")
	}
	if leave {
		p.text("\x1b[H\x1b[J")
	}
}

func (p *painter) lines(lines []*line, cols int) {
	used, runsOn := usedLines(lines), false
	for y, l := range lines {
		if !runsOn && y >= used {
			break
		}
		if !runsOn && y > 0 {
			p.text("\r\n")
		}
		cells := l.used()
		p.cells(cells)
		n := len(cells)
		// A line is marked as wrapped by printing past its end. A wide
		// character does that from one column short.
		least := 0
		if l.wrapped && y+1 < len(lines) {
			least = cols
			if lines[y+1].at(1).r == wideTail {
				least--
			}
		} else if runsOn {
			least = 1
		}
		for ; n < least; n++ {
			p.cells([]cell{blank(l.fill)})
		}
		if n < cols && l.fill != 0 {
			p.setPen(style{bg: l.fill})
			p.csi("K")
		}
		runsOn = l.wrapped
	}
}

func (p *painter) tabs(tabs []bool) {
	p.csi("3g")
	for x, stop := range tabs {
		if stop {
			p.csi("%dG\x1bH", x+1)
		}
	}
}

func (p *painter) place(c cursor) {
	if c.origin {
		p.csi("?6h")
	}
	p.csi("%d;%dH", c.y+1, c.x+1)
}

// equip sets c's pen and character sets, and unequip takes them away again.
func (p *painter) equip(c cursor) {
	p.setPen(c.pen)
	p.charsets(c, '0', shiftOut)
}

func (p *painter) unequip(c cursor) {
	p.setPen(style{})
	p.charsets(c, 'B', shiftIn)
}

func (p *painter) charsets(c cursor, set, shift byte) {
	for i, graphics := range c.graphics {
		if graphics {
			p.out = append(p.out, escape.ESC, "()"[i], set)
		}
	}
	if c.shift != 0 {
		p.out = append(p.out, shift)
	}
}

// modes puts those of m into force, or out of it.
func (p *painter) modes(m modes, on bool) {
	choose := func(when bool, a, b any) any {
		if when {
			return a
		}
		return b
	}
	if m.mouse != 0 {
		p.csi("?%d%c", m.mouse, choose(on, 'h', 'l'))
	}
	for _, private := range privateModes {
		if m.has(private.mode) {
			p.csi("?%d%c", private.number, choose(on != private.usually, 'h', 'l'))
		}
	}
	if m.has(insertMode) {
		p.csi("4%c", choose(on, 'h', 'l'))
	}
	if m.has(keypad) {
		p.out = fmt.Appendf(p.out, "\x1b%c", choose(on, '=', '>'))
	}
	if m.cursorShape != 0 {
		p.csi("%d q", choose(on, m.cursorShape, 0))
	}
	if m.otherKeys != 0 {
		p.csi(">4;%dm", choose(on, m.otherKeys, 0))
	}
}
