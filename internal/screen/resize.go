package screen

// Resize changes the size, with the same least size as New. As in most
// terminals, the primary screen's text is wrapped anew and the alternate
// screen is cropped, since its program will draw it again.
func (s *Screen) Resize(rows, cols int) {
	if rows == s.rows && cols == s.cols {
		return
	}
	anchor := &s.cursor
	if s.Alternate() {
		anchor = &s.primary.saved
	}
	lines := s.primary.lines[:max(usedLines(s.primary.lines), anchor.y+1)]
	if cols != s.cols {
		lines = reflow(lines, cols, anchor)
	}
	gone := min(max(len(lines)-rows, 0), anchor.y)
	s.history.add(lines[:gone])
	anchor.y -= gone
	s.primary.lines = fit(lines[gone:], rows)

	s.alternate.lines = fit(s.alternate.lines, rows)
	if cols != s.cols {
		for _, l := range s.alternate.lines {
			l.cut(cols)
			l.cells, l.wrapped = l.cells[:min(len(l.cells), cols)], false
		}
		s.cols, s.tabs = cols, make([]bool, cols)
		s.resetTabs()
	}
	s.rows, s.top, s.bottom = rows, 0, rows-1
	for _, c := range []*cursor{&s.primary.saved, &s.alternate.saved, &s.cursor} {
		if c != anchor || s.Alternate() {
			c.x, c.y = min(c.x, cols-1), min(c.y, rows-1)
		}
	}
}

func usedLines(lines []*line) int {
	n := len(lines)
	for n > 0 && lines[n-1].empty() {
		n--
	}
	return n
}

func fit(lines []*line, rows int) []*line {
	lines = append(lines[:min(len(lines), rows)], newLines(max(rows-len(lines), 0))...)
	lines[rows-1].wrapped = false
	return lines
}

// reflow wraps lines at a new width, and keeps anchor at its place in the text.
func reflow(lines []*line, cols int, anchor *cursor) []*line {
	var out []*line
	from, runsOn := *anchor, false
	for y, old := range lines {
		if !runsOn {
			out = append(out, new(line))
		}
		l, cells := out[len(out)-1], old.used()
		if y == from.y && len(cells) < from.x {
			old.extend(from.x)
			cells = old.cells[:from.x]
		}
		for x, c := range cells {
			if room := cols - len(l.cells); room == 0 || room == 1 && old.at(x+1).r == wideTail {
				l.wrapped, l = true, new(line)
				out = append(out, l)
			}
			if y == from.y && x == from.x {
				anchor.x, anchor.y = len(l.cells), len(out)-1
			}
			l.cells = append(l.cells, c)
		}
		if y == from.y && from.x == len(cells) {
			anchor.x, anchor.y = len(l.cells), len(out)-1
		}
		runsOn = old.wrapped
		if !runsOn && len(cells) < cols {
			l.fill = old.fill
		}
	}
	return out
}
