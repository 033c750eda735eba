package screen

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// printASCII prints a run of printable ASCII.
func (s *Screen) printASCII(text []byte) {
	if s.graphics[s.shift] || s.modes.has(noWrap|insertMode) {
		for _, b := range text {
			s.print(rune(b))
		}
		return
	}
	s.last = rune(text[len(text)-1])
	for len(text) > 0 {
		if s.x == s.cols {
			s.wrap()
		}
		cells, pen := s.lines[s.y].claim(s.x, min(len(text), s.cols-s.x)), s.pen
		for i := range cells {
			cells[i].r, cells[i].style = rune(text[i]), pen
		}
		s.x += len(cells)
		text = text[len(cells):]
	}
}

// lineDrawing is the DEC Special Graphics set, from '`' to '~'.
var lineDrawing = [...]rune{
	'◆', '▒', '␉', '␌', '␍', '␊', '°', '±', '␤', '␋', '┘', '┐', '┌', '└', '┼', '⎺',
	'⎻', '─', '⎼', '⎽', '├', '┤', '┴', '┬', '│', '≤', '≥', 'π', '≠', '£', '·',
}

func (s *Screen) print(r rune) {
	if s.graphics[s.shift] && r >= '`' && r <= '~' {
		r = lineDrawing[r-'`']
	}
	n := Width(r)
	if n <= 0 {
		s.last = 0
		if n == 0 {
			s.combine(r)
		}
		return
	}
	if s.x+n > s.cols {
		if s.modes.has(noWrap) {
			s.x = s.cols - n
		} else {
			s.wrap()
		}
	}
	l := s.lines[s.y]
	if s.modes.has(insertMode) {
		l.insert(s.x, n, s.cols, 0)
	}
	cells := l.claim(s.x, n)
	cells[n-1] = cell{wideTail, s.pen}
	cells[0] = cell{r, s.pen}
	s.x += n
	if s.modes.has(noWrap) {
		s.x = s.column()
	}
	s.last = r
}

func (s *Screen) wrap() {
	l := s.lines[s.y]
	l.extend(s.x)
	l.wrapped = s.y == s.bottom || s.y < s.rows-1
	s.index()
	s.x = 0
}

// Width is wcwidth(3): negative for a control, 0 for a combining mark.
func Width(r rune) int {
	switch {
	case r < ' ' || r >= 0x7f && r < 0xa0:
		return -1
	case r < 0x300 || r >= 0x2500 && r < 0x25a0: // Latin, and boxes and blocks
		return 1
	case r >= 0x4e00 && r < 0xa000: // the common ideographs
		return 2
	case r >= 0x1160 && r < 0x1200 || unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// combine adds a mark to the character before the cursor.
func (s *Screen) combine(mark rune) {
	if s.x == 0 {
		return
	}
	l, x := s.lines[s.y], s.x-1
	l.extend(s.x)
	if l.cells[x].r == wideTail {
		x--
	}
	l.cells[x].r = s.clusters.join(l.cells[x].r, mark)
}

// Marks beyond these limits are dropped.
const (
	maxClusterBytes = 32
	maxClusters     = 1 << 15
)

// clusters numbers the characters that have marks, to keep cells small and free of pointers.
type clusters struct {
	texts   []string
	numbers map[[2]rune]rune
}

func (c *clusters) join(r, mark rune) rune {
	if joined, ok := c.numbers[[2]rune{r, mark}]; ok {
		return joined
	}
	text := utf8.AppendRune(c.appendText(make([]byte, 0, maxClusterBytes), r), mark)
	if len(text) > maxClusterBytes || len(c.texts) == maxClusters {
		return r
	}
	if c.numbers == nil {
		c.numbers = map[[2]rune]rune{}
	}
	c.texts = append(c.texts, string(text))
	joined := -rune(len(c.texts))
	c.numbers[[2]rune{r, mark}] = joined
	return joined
}

func (c *clusters) appendText(dst []byte, r rune) []byte {
	switch {
	case r == unprinted:
		return append(dst, ' ')
	case r > 0:
		return utf8.AppendRune(dst, r)
	case r < 0:
		return append(dst, c.texts[-r-1]...)
	}
	return dst
}

func (c *clusters) base(r rune) rune {
	if r < 0 {
		r, _ = utf8.DecodeRuneInString(c.texts[-r-1])
	}
	return r
}
