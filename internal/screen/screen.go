// Package screen models what an xterm-like terminal shows, and writes the
// escape sequences that make another terminal show the same.
//
// It stands in for charmbracelet/x/vt, which at 50x200 took 6.8 MB of heap,
// scrolled text at 0.6 MB/s and blocked in Write on a query. This model never
// answers, and no sequence costs it more than a pass over a row or a column.
//
// Whatever it writes is made from the model, never copied from the input, so a
// sequence that it does not know cannot reach a client.
package screen

import "github.com/berth-ssh/berth/internal/escape"

// The bounds of a terminal's screen. Two columns are what a wide character needs.
const (
	MaxRows = 300
	MinCols = 2
	MaxCols = 1000
)

const tabWidth = 8

// A Screen is the state of one terminal. It is not safe for concurrent use.
type Screen struct {
	rows, cols int
	cursor
	top, bottom int // the scroll region, inclusive
	tabs        []bool
	modes       modes

	*page     // the one on show
	primary   page
	alternate page

	last     rune // what REP repeats; 0 unless a character came last
	clusters clusters
	parser   escape.Parser
	params   escape.Params // of the sequence in hand
	history  *History
}

// A cursor is what DECSC saves.
type cursor struct {
	x, y     int // x equals the width while a wrap is pending
	pen      style
	origin   bool    // DECOM
	graphics [2]bool // whether G0 and G1 are the line-drawing set
	shift    int     // which of them is in use
}

// A page is what the primary and the alternate screen each have of their own.
type page struct {
	lines    []*line
	saved    cursor
	keyboard []int // the stack of kitty keyboard flags
}

// New returns an empty screen. It needs at least one row and MinCols columns.
func New(rows, cols int) *Screen {
	s := &Screen{rows: rows, cols: cols}
	s.primary.lines, s.alternate.lines = newLines(rows), newLines(rows)
	s.tabs = make([]bool, cols)
	s.reset()
	return s
}

// reset is RIS.
func (s *Screen) reset() {
	for _, p := range []*page{&s.primary, &s.alternate} {
		*p = page{lines: p.lines}
		clearLines(p.lines, 0)
	}
	s.page, s.cursor, s.modes = &s.primary, cursor{}, modes{}
	s.top, s.bottom = 0, s.rows-1
	s.resetTabs()
}

// softReset is DECSTR.
func (s *Screen) softReset() {
	s.cursor, s.saved = cursor{x: s.x, y: s.y}, cursor{}
	s.top, s.bottom = 0, s.rows-1
	s.modes.changed &^= cursorKeys | noWrap | hiddenCursor | insertMode | keypad
}

func (s *Screen) resetTabs() {
	clear(s.tabs)
	for x := tabWidth; x < s.cols; x += tabWidth {
		s.tabs[x] = true
	}
}

func (s *Screen) usualTabs() bool {
	for x := 1; x < s.cols; x++ {
		if s.tabs[x] != (x%tabWidth == 0) {
			return false
		}
	}
	return true
}

// Alternate reports whether the alternate screen is on show.
func (s *Screen) Alternate() bool { return s.page == &s.alternate }

// Rows returns the height.
func (s *Screen) Rows() int { return s.rows }

// Simplify drops the cells' styles and combining marks, which bounds Paint's
// result to about four bytes a cell.
func (s *Screen) Simplify() {
	for _, p := range []*page{&s.primary, &s.alternate} {
		for _, l := range p.lines {
			for x, c := range l.cells {
				l.cells[x] = cell{r: s.clusters.base(c.r)}
			}
		}
	}
}
