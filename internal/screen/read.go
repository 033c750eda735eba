package screen

import "strings"

// Gap stands in LastLines for a cell in which nothing is printed: the cursor jumped over it, or it was erased.
const Gap = '\x00'

// Text returns the rows as lines, without trailing blanks or blank last lines.
func (s *Screen) Text() string {
	var text []byte
	for _, l := range s.lines {
		start := len(text)
		for _, c := range l.cells {
			text = s.clusters.appendText(text, c.r)
		}
		for len(text) > start && text[len(text)-1] == ' ' {
			text = text[:len(text)-1]
		}
		text = append(text, '\n')
	}
	return strings.TrimRight(string(text), "\n")
}

// LastLines returns count lines, down to the end of the cursor's row. Rows that wrap count as one line.
func (s *Screen) LastLines(count int) string {
	first := s.lineStart(s.y)
	for ; count > 1 && first > 0; count-- {
		first = s.lineStart(first - 1)
	}
	return s.textFrom(first, len(s.lines[s.y].cells))
}

// BeforeCursor returns the cursor's line up to the cursor, with spaces for gaps.
func (s *Screen) BeforeCursor() string {
	return strings.ReplaceAll(s.textFrom(s.lineStart(s.y), s.x), string(Gap), " ")
}

// Wraps returns how many rows of the cursor's line are above the cursor, and whether the line goes on below it.
func (s *Screen) Wraps() (above int, below bool) {
	return s.y - s.lineStart(s.y), s.lines[s.y].wrapped
}

// lineStart returns the first row of the line that row y is a part of.
func (s *Screen) lineStart(y int) int {
	for y > 0 && s.lines[y-1].wrapped {
		y--
	}
	return y
}

// textFrom returns the text from the start of row first to column end of the cursor's row.
func (s *Screen) textFrom(first, end int) string {
	var text []byte
	add := func(l *line, cells int) {
		for x := range cells {
			if r := l.at(x).r; r == unprinted {
				text = append(text, Gap)
			} else {
				text = s.clusters.appendText(text, r)
			}
		}
	}
	for _, l := range s.lines[first:s.y] {
		add(l, len(l.cells))
		if !l.wrapped {
			text = append(text, '\n')
		}
	}
	add(s.lines[s.y], end)
	return string(text)
}
