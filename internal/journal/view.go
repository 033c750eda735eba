package journal

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/berth-ssh/berth/internal/screen"
)

// A Tracker has a screen only while it looks for an echo. That screen begins at the last line of output,
// so its rows are not the terminal's, and it has as many as the typed text needs.

// catchUp makes a screen from the last line of output, if there is none.
func (t *Tracker) catchUp() {
	if t.screen != nil {
		return
	}
	t.screen, t.strayed = screen.New(usualRows, t.columns), true
	t.screen.Feed(t.recent.bytes[bytes.LastIndexByte(t.recent.bytes, '\n')+1:])
	for _, l := range t.lines {
		l.turn = 0
	}
}

// makeRoomFor adds rows to the screen until the echo of text fits, even if all its characters are wide.
func (t *Tracker) makeRoomFor(text string) {
	needed := usualRows + 2*utf8.RuneCountInString(text)/t.columns + strings.Count(text, "\n")
	needed = min(needed, maxRows, maxCells/t.columns)
	if needed > t.screen.Rows() {
		t.screen.Resize(needed, t.columns)
	}
}

// cursorLine returns the line that the cursor is on, or "" if the screen has fallen behind the output.
func (t *Tracker) cursorLine() string {
	if t.screen == nil {
		return ""
	}
	return t.screen.LastLines(1)
}
