package journal

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Cells that hold no character of their own.
const (
	untouched  rune = 0
	secondHalf rune = -1 // of a wide character
)

// screen renders just enough of a terminal to read back what a line editor shows, after its colours and redraws.
// It has only the rows since the current line's prompt, so it knows no absolute row.
type screen struct {
	output   decoder
	columns  int
	rows     []row
	row, col int // col is columns when the next character wraps
}

type row struct {
	cells []rune
	wraps bool // goes on in the next row
	marks bool // had combining marks, which cells leave out
}

// shown is one line of the screen, however many rows it takes.
type shown struct {
	text  string // has NUL where the cursor skipped cells
	exact bool
}

func newScreen(columns int) screen { return screen{columns: columns, rows: make([]row, 1)} }

// write takes a byte other than a line feed.
func (s *screen) write(b byte) {
	r, sequence, ok := s.output.next(b)
	switch {
	case !ok:
	case sequence == "M":
		s.moveTo(s.row-1, s.col)
	case strings.HasPrefix(sequence, "["):
		s.command(sequence[len(sequence)-1], sequence[1:len(sequence)-1])
	case r == '\r':
		s.col = 0
	case r == '\b':
		s.moveTo(s.row, min(s.col, s.columns-1)-1)
	case r == '\t':
		for range min(8-s.col%8, s.columns-1-s.col) {
			s.put(' ')
		}
	case !unicode.IsControl(r):
		s.print(r)
	}
}

func (s *screen) command(final byte, parameters string) {
	given, _ := strconv.Atoi(parameters)
	n := max(1, min(given, s.columns))
	cells := &s.rows[s.row].cells
	at := min(s.col, len(*cells))
	switch final {
	case 'A':
		s.moveTo(s.row-n, s.col)
	case 'B':
		s.moveTo(s.row+n, s.col)
	case 'C':
		s.moveTo(s.row, s.col+n)
	case 'D':
		s.moveTo(s.row, min(s.col, s.columns-1)-n)
	case 'G':
		s.moveTo(s.row, n-1)
	case 'H', 'f':
		s.rows, s.row, s.col = make([]row, 1), 0, 0
	case 'J':
		s.rows = slices.Delete(s.rows, s.row+1, len(s.rows))
		fallthrough
	case 'K':
		switch {
		case given == 1:
			clear((*cells)[:at])
		case given > 1:
			s.rows[s.row] = row{}
		case s.col < s.columns:
			*cells, s.rows[s.row].wraps = (*cells)[:at], false
		}
	case 'X':
		clear((*cells)[at:min(at+n, len(*cells))])
	case 'P':
		*cells = slices.Delete(*cells, at, min(at+n, len(*cells)))
	case '@':
		*cells = slices.Insert(*cells, at, slices.Repeat([]rune{' '}, n)...)
		*cells = (*cells)[:min(len(*cells), s.columns)]
	}
}

func (s *screen) moveTo(to, col int) {
	for len(s.rows) <= to {
		s.rows = append(s.rows, row{})
	}
	s.row, s.col = max(0, to), max(0, min(col, s.columns-1))
	if over := len(s.rows) - min(maxRows, maxCells/s.columns); over > 0 {
		s.dropRows(min(over, s.row))
	}
}

func (s *screen) dropRows(count int) {
	s.rows, s.row = slices.Delete(s.rows, 0, count), s.row-count
}

func (s *screen) print(r rune) {
	width := cellsOf(r)
	if width == 0 {
		s.rows[s.row].marks = true
		return
	}
	if s.col+width > s.columns {
		s.rows[s.row].wraps = true
		s.moveTo(s.row+1, 0)
	}
	s.put(r)
	if width == 2 {
		s.put(secondHalf)
	}
}

func (s *screen) put(r rune) {
	cells := &s.rows[s.row].cells
	for len(*cells) <= s.col {
		*cells = append(*cells, untouched)
	}
	(*cells)[s.col] = r
	s.col++
}

// cellsOf knows the common wide blocks. A mistake only means that an edited line is not recognised.
func cellsOf(r rune) int {
	switch {
	case r < 0x300:
		return 1
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	case 0x1100 <= r && r <= 0x115f, 0x2e80 <= r && r <= 0xa4cf, 0xac00 <= r && r <= 0xd7a3, 0xf900 <= r && r <= 0xfaff,
		0xff01 <= r && r <= 0xff60, 0x1f300 <= r && r <= 0x1faff, 0x20000 <= r && r <= 0x3fffd:
		return 2
	}
	return 1
}

// endsLine reports whether a line feed would leave the cursor's line.
func (s *screen) endsLine() bool { return !s.rows[s.row].wraps }

func (s *screen) lineFeed() { s.moveTo(s.row+1, s.col) }

// forget lets go of the lines above the cursor's.
func (s *screen) forget() {
	s.dropRows(s.lineStart(s.row))
	if cap(s.rows) > 16 && len(s.rows) < 8 {
		s.rows = slices.Clone(s.rows)
	}
}

func (s *screen) lineStart(at int) int {
	for at > 0 && s.rows[at-1].wraps {
		at--
	}
	return at
}

// lines returns the last count lines, down to the cursor's row.
func (s *screen) lines(count int) shown {
	first := s.lineStart(s.row)
	for ; count > 1 && first > 0; count-- {
		first = s.lineStart(first - 1)
	}
	return render(s.rows[first:s.row], s.rows[s.row])
}

// beforeCursor returns the cursor's line up to the cursor: the prompt, if nothing has been typed.
func (s *screen) beforeCursor() string {
	cells := make([]rune, s.col)
	copy(cells, s.rows[s.row].cells)
	return strings.ReplaceAll(render(s.rows[s.lineStart(s.row):s.row], row{cells: cells}).text, "\x00", " ")
}

func render(above []row, last row) shown {
	var text strings.Builder
	exact := true
	add := func(r row) {
		exact = exact && !r.marks
		for _, cell := range r.cells {
			if cell != secondHalf {
				text.WriteRune(cell)
			}
		}
	}
	for _, r := range above {
		if add(r); !r.wraps {
			text.WriteByte('\n')
		}
	}
	add(last)
	return shown{text.String(), exact}
}
