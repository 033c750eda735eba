package screen

import (
	"slices"
	"unicode/utf8"

	"github.com/berth-ssh/berth/internal/escape"
)

// What a transcript's cell can hold besides: a tab, which is followed by tabTail up to its stop.
const tabTail = 2

// A Transcript turns output into the text that it leaves in a terminal and its scrollback: what is drawn over or erased is gone.
//
// Unlike a Screen, it can start anywhere in the output, and text that is only printed comes out as it went in, with
// its tabs and its last spaces. A control that means nothing to a terminal is marked, as ␀ for NUL.
type Transcript struct {
	cols  int
	limit int
	// rows are those that the cursor can still reach, and settled the text of those above.
	rows    []*row
	settled []byte
	x, y    int
	saved   mark
	// jumpedTo is the row of the screen that the cursor was last sent to, or 0.
	jumpedTo int

	// size is the length of the text. Once something is drawn over or erased, it is an estimate, and inexact is set.
	size    int
	inexact bool
	full    bool
	// begun is set once it has taken anything. The first character is taken whatever the limit, so that a reader gets on.
	begun bool

	// reach is how far the cursor's line has been printed on. After Resume, resumed is that of the line that has been read in part.
	reach, resumed int
	// above says that there are earlier rows, and redraws that something has been printed over what came earlier.
	above, redraws bool

	clusters clusters
	parser   escape.Parser
	params   escape.Params
}

type row struct {
	line
	// earlier is set if its text came before Resume, and redrawn if it has been printed over.
	earlier, redrawn bool
}

// mark is a saved cursor, and the last row at that time.
type mark struct {
	row, last *row
	x         int
}

// NewTranscript returns one that takes output until it has limit bytes of text. Output that draws over itself can come to
// somewhat more. cols is 0 for output that had no terminal.
func NewTranscript(cols, limit int) *Transcript {
	if cols == 0 {
		cols = MaxCols
	}
	return &Transcript{cols: cols, limit: limit, rows: []*row{{}}, parser: escape.Parser{Dialect: escape.Log}}
}

// Resume is for a transcript that starts after other output, which ends in before. It leaves that out of the text.
func (t *Transcript) Resume(before []byte) {
	earlier := NewTranscript(t.cols, len(before)*MaxCols)
	earlier.above = true
	earlier.Feed(before, true)
	t.x, t.resumed, t.above, t.rows[0].earlier = earlier.x, earlier.reach, true, true
}

// Full reports whether Feed has stopped at the limit. It must not be called again then.
func (t *Transcript) Full() bool { return t.full }

// Feed returns how much of p it has taken. Unless p ends the output, it stops before an unfinished character or sequence.
func (t *Transcript) Feed(p []byte, ends bool) (taken int) {
	for taken < len(p) && !t.full {
		t.begun = t.begun || taken > 0
		if t.size > t.limit && !t.room(0) {
			break
		}
		if p[taken] == escape.ESC {
			n, whole := t.sequence(p[taken:])
			if !whole && !ends || t.full {
				break
			}
			taken += n
			continue
		}
		if n := t.printASCII(p[taken:]); n > 0 {
			taken += n
			continue
		}
		if !ends && !utf8.FullRune(p[taken:]) {
			break
		}
		r, n := utf8.DecodeRune(p[taken:])
		t.character(r)
		if !t.full {
			taken += n
		}
	}
	t.begun = t.begun || taken > 0
	return taken
}

// room adds bytes to the size, or else makes the transcript full.
func (t *Transcript) room(bytes int) bool {
	if t.size+bytes > t.limit && t.inexact {
		t.size, t.inexact = len(t.Text()), false
		// Counting takes a pass over the rows, so it must make room for more than a frame or two.
		t.full = t.size+t.limit/16 > t.limit && t.begun
	}
	t.full = t.full || t.size+bytes > t.limit && t.begun
	if !t.full {
		t.size += bytes
	}
	return !t.full
}

func (t *Transcript) character(r rune) {
	const firstPicture, delPicture = '␀', '␡'
	switch {
	case r == '\n':
		if t.room(1) {
			t.x, t.reach, t.jumpedTo = 0, 0, 0
			t.down()
		}
	case r == '\r':
		t.x = 0
	case r == '\b':
		t.x = max(min(t.x, t.cols-1)-1, 0)
	case r == '\t':
		t.tab()
	case r == escape.BEL, r == shiftIn, r == shiftOut:
	case r < ' ':
		t.print(firstPicture + r)
	case r == escape.DEL:
		t.print(delPicture)
	case Width(r) < 0:
		t.print(utf8.RuneError)
	default:
		t.print(r)
	}
}

// printASCII is the quick way for the usual case: plain text at the end of a row, with room for it.
func (t *Transcript) printASCII(p []byte) (n int) {
	if r := t.rows[t.y]; t.x != len(r.cells) || r.earlier {
		return 0
	}
	for most := min(len(p), t.cols-t.x, t.limit-t.size); n < most && p[n] >= ' ' && p[n] < escape.DEL; {
		n++
	}
	if n == 0 {
		return 0
	}
	cells := t.claim(n, n)
	for i := range cells {
		cells[i] = cell{r: rune(p[i])}
	}
	return n
}

func (t *Transcript) print(r rune) {
	width := Width(r)
	if l := t.rows[t.y]; width == 0 && t.x > 0 && t.x <= len(l.cells) {
		c := &l.cells[t.x-1]
		if c.r == wideTail {
			c = &l.cells[t.x-2]
		}
		if joined := t.clusters.join(c.r, r); joined != c.r && (c.r < 0 || c.r >= ' ') {
			if t.room(utf8.RuneLen(r)) {
				c.r = joined
			}
			return
		}
	}
	if cells := t.claim(max(width, 1), utf8.RuneLen(r)); cells != nil {
		cells[len(cells)-1] = cell{r: wideTail}
		cells[0] = cell{r: r}
	}
}

func (t *Transcript) tab() {
	x := t.x % t.cols
	n := min(tabWidth-x%tabWidth, t.cols-x)
	if t.x < len(t.rows[t.y].cells) { // it passes over what is there
		t.x += n
	} else if cells := t.claim(n, 1); cells != nil {
		fill(cells, cell{r: tabTail})
		cells[0].r = '\t'
	}
}

// claim returns n cells at the cursor for so many bytes of text, and moves past them. It returns nil if there is no room.
func (t *Transcript) claim(n, bytes int) []cell {
	r, wraps := t.rows[t.y], t.x+n > t.cols
	over := !wraps && t.x < len(r.cells)
	switch {
	case wraps:
	case over:
		if r.cells[t.x].r != unprinted {
			bytes-- // for what it replaces
		}
	case !r.earlier || len(r.cells) > 0:
		bytes += t.x - len(r.cells)
	}
	redraws := r.earlier && !wraps && !t.redraws && (t.x < t.resumed || t.y < len(t.rows)-1 && t.rows[t.y+1].earlier)
	if redraws {
		bytes++
	}
	if !t.room(bytes) {
		return nil
	}
	t.redraws, t.inexact, r.redrawn = t.redraws || redraws, t.inexact || over, r.redrawn || over
	if wraps {
		r.wrapped, t.x = true, 0
		t.down()
	}
	cells := t.rows[t.y].claim(t.x, n)
	t.x += n
	t.reach = max(t.reach, t.x)
	return cells
}

// down moves to the next row, and makes it if there is none.
func (t *Transcript) down() {
	t.y++
	if t.y < len(t.rows) {
		return
	}
	next := &row{}
	if len(t.rows) >= MaxRows {
		top := t.rows[0]
		t.settled = t.appendRow(t.settled, 0)
		t.rows, t.y, t.above, next.cells = t.rows[1:], t.y-1, false, top.cells[:0]
	}
	t.rows = append(t.rows, next)
}

// Text returns what there is so far. If that has drawn over what came before Resume, it begins on a line of its own.
func (t *Transcript) Text() []byte {
	var text []byte
	if t.redraws && t.resumed > 0 {
		text = append(text, '\n')
	}
	text = append(text, t.settled...)
	last := len(t.rows) - 1
	for last > t.y && len(t.rows[last].cells) == 0 && len(t.rows[last-1].cells) == 0 {
		last--
	}
	for y := range last {
		text = t.appendRow(text, y)
	}
	return t.appendCells(text, last)
}

// appendRow adds a row that has another after it.
func (t *Transcript) appendRow(text []byte, y int) []byte {
	r, start := t.rows[y], len(text)
	text = t.appendCells(text, y)
	if r.wrapped || len(text) == start && r.earlier && (t.rows[y+1].earlier || t.redraws) {
		return text
	}
	return append(text, '\n')
}

func (t *Transcript) appendCells(text []byte, y int) []byte {
	r := t.rows[y]
	from, to := 0, len(r.cells)
	for r.earlier && from < to && r.cells[from].r == unprinted {
		from++
	}
	// A shorter frame rubs out the rest of a longer one with spaces.
	rubbed := func(x int) bool { return r.redrawn && !r.wrapped && r.cells[x].r == ' ' && (y != t.y || x >= t.x) }
	for to > from && (r.cells[to-1].r == unprinted || rubbed(to-1)) {
		to--
	}
	for x := from; x < to; x++ {
		switch c := r.cells[x].r; {
		case c >= ' ' && c < escape.DEL:
			text = append(text, byte(c))
		case c == '\t' && isWholeTab(r.cells[x:min(x+tabWidth-x%tabWidth, to)]):
			text = append(text, '\t')
			x += tabWidth - x%tabWidth - 1
		case c == '\t', c == tabTail:
			text = append(text, ' ')
		default:
			text = t.clusters.appendText(text, c)
		}
	}
	return text
}

// isWholeTab reports whether nothing has been printed between a tab and its stop.
func isWholeTab(cells []cell) bool {
	return !slices.ContainsFunc(cells[1:], func(c cell) bool { return c.r != tabTail })
}
