package screen

import "slices"

// column is where the cursor shows.
func (s *Screen) column() int { return min(s.x, s.cols-1) }

// moveTo counts rows from the scroll region in origin mode.
func (s *Screen) moveTo(x, y int) {
	s.x, s.y = min(x, s.cols-1), min(y, s.rows-1)
	if s.origin {
		s.y = min(s.top+y, s.bottom)
	}
}

// moveRows stops at a margin that is in the way.
func (s *Screen) moveRows(n int) {
	top, bottom := 0, s.rows-1
	if s.y >= s.top {
		top = s.top
	}
	if s.y <= s.bottom {
		bottom = s.bottom
	}
	s.x, s.y = s.column(), min(max(s.y+n, top), bottom)
}

func (s *Screen) tab(n, direction int) {
	s.x = s.column()
	for n > 0 && s.x+direction >= 0 && s.x+direction < s.cols {
		s.x += direction
		if s.tabs[s.x] {
			n--
		}
	}
}

func (s *Screen) saveCursor() {
	s.saved = s.cursor
	s.saved.x = s.column()
}

func (s *Screen) restoreCursor() {
	s.cursor = s.saved
	if s.origin {
		s.y = min(max(s.y, s.top), s.bottom)
	}
}

func (s *Screen) index() {
	s.x = s.column()
	if s.y == s.bottom {
		s.scroll(1)
	} else if s.y < s.rows-1 {
		s.y++
	}
}

func (s *Screen) reverseIndex() {
	s.x = s.column()
	if s.y == s.top {
		s.pushDown(s.top, 1)
	} else if s.y > 0 {
		s.y--
	}
}

func (s *Screen) shiftLines(n int, down bool) {
	switch {
	case s.y < s.top || s.y > s.bottom:
		return
	case down:
		s.pushDown(s.y, n)
	default:
		s.pullUp(s.y, n)
	}
	s.x = 0
}

func (s *Screen) scroll(n int) {
	if s.top == 0 && !s.Alternate() {
		s.history.add(s.lines[:min(n, s.bottom+1)])
	}
	s.pullUp(s.top, n)
}

// pullUp removes n lines at row y, and adds blank ones at the bottom margin.
func (s *Screen) pullUp(y, n int) {
	lines := s.lines[y : s.bottom+1]
	n = min(n, len(lines))
	clearLines(lines[:n], s.pen.bg)
	rotate(lines, n)
}

// pushDown adds n blank lines at row y, and drops as many at the bottom margin.
func (s *Screen) pushDown(y, n int) {
	lines := s.lines[y : s.bottom+1]
	n = min(n, len(lines))
	rotate(lines, len(lines)-n)
	clearLines(lines[:n], s.pen.bg)
	s.lines[s.bottom].wrapped = false
	if y > 0 {
		s.lines[y-1].wrapped = false
	}
}

// rotate moves the first n lines to the end.
func rotate(lines []*line, n int) {
	if n == 1 {
		first := lines[0]
		lines[copy(lines, lines[1:])] = first
		return
	}
	slices.Reverse(lines[:n])
	slices.Reverse(lines[n:])
	slices.Reverse(lines)
}
