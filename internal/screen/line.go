package screen

import "slices"

// What a cell holds in place of a character.
const (
	wideTail  = 0 // the second cell of a wide character
	unprinted = 1 // shows as a space
)

type cell struct {
	r rune // a character, one of the above, or if negative one of the screen's clusters
	style
}

func blank(bg color) cell { return cell{unprinted, style{bg: bg}} }

func space(bg color) cell { return cell{' ', style{bg: bg}} }

// A line holds only the cells up to the last one written, so that clearing and
// scrolling do not depend on the width.
type line struct {
	cells   []cell
	fill    color // the background of the rest
	wrapped bool  // the text runs on into the next line
}

func newLines(n int) []*line {
	store, lines := make([]line, n), make([]*line, n)
	for i := range lines {
		lines[i] = &store[i]
	}
	return lines
}

func clearLines(lines []*line, bg color) {
	for _, l := range lines {
		l.cells, l.fill, l.wrapped = l.cells[:0], bg, false
	}
}

func (l *line) at(x int) cell {
	if x < len(l.cells) {
		return l.cells[x]
	}
	return blank(l.fill)
}

// used returns the cells without the last ones that look like the rest.
func (l *line) used() []cell {
	n := len(l.cells)
	for !l.wrapped && n > 0 && (l.cells[n-1] == blank(l.fill) || l.cells[n-1] == space(l.fill)) {
		n--
	}
	return l.cells[:n]
}

func (l *line) empty() bool { return l.fill == 0 && len(l.used()) == 0 }

func (l *line) extend(n int) {
	for len(l.cells) < n {
		l.cells = append(l.cells, blank(l.fill))
	}
}

// pad puts spaces in the unprinted cells that a tab has passed over, so that they read as text and not as a gap.
func (l *line) pad(from, to int) {
	l.extend(to)
	for x := from; x < to; x++ {
		if l.cells[x].r == unprinted {
			l.cells[x].r = ' '
		}
	}
}

// cut blanks the wide character, if any, that lies across the left edge of cell x.
func (l *line) cut(x int) {
	if x < len(l.cells) && l.cells[x].r == wideTail {
		l.cells[x-1] = blank(l.cells[x].bg)
		l.cells[x] = l.cells[x-1]
	}
}

// claim returns n cells from x on, all of which the caller overwrites.
func (l *line) claim(x, n int) []cell {
	l.extend(x)
	l.cut(x)
	l.cut(x + n)
	if more := x + n - len(l.cells); more > 0 {
		l.cells = slices.Grow(l.cells, more)[:x+n]
	}
	return l.cells[x : x+n]
}

func fill(cells []cell, c cell) {
	for i := range cells {
		cells[i] = c
	}
}

func (l *line) erase(from, to, cols int, bg color) {
	switch {
	case from >= cols:
	case to < cols:
		fill(l.claim(from, to-from), blank(bg))
	default:
		l.cut(from)
		if bg != l.fill {
			l.extend(from)
		}
		l.cells, l.fill, l.wrapped = l.cells[:min(from, len(l.cells))], bg, false
	}
}

func (l *line) insert(x, n, cols int, bg color) {
	n = min(n, cols-x)
	l.extend(min(max(len(l.cells), x)+n, cols))
	l.cut(x)
	l.cut(cols - n)
	copy(l.cells[x+n:], l.cells[x:])
	fill(l.cells[x:x+n], blank(bg))
}

func (l *line) remove(x, n, cols int, bg color) {
	n = min(n, cols-x)
	if bg != l.fill {
		l.extend(cols)
	}
	l.extend(x + n)
	l.cut(x)
	l.cut(x + n)
	l.cells, l.fill, l.wrapped = append(l.cells[:x], l.cells[x+n:]...), bg, false
}
