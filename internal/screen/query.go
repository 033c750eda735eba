package screen

import (
	"fmt"
	"slices"

	"github.com/berth-ssh/berth/internal/escape"
)

// A Query is a question that a program asks its terminal, and on whose answer it waits.
type Query struct {
	// End is the position after it in the output that completed it.
	End  int
	text string
}

// fixedAnswers are those of a VT220 with colour, in white on black. Programs follow a query that
// not every terminal knows with one of these or with one for the cursor, and wait only for that.
var fixedAnswers = map[string]string{
	"\x1b[c": "\x1b[?62;22c", "\x1b[0c": "\x1b[?62;22c", "\x1bZ": "\x1b[?62;22c", // DA1, DECID
	"\x1b[>c": "\x1b[>1;10;0c", "\x1b[>0c": "\x1b[>1;10;0c", // DA2
	"\x1b[5n": "\x1b[0n",                                              // DSR
	"\x1b[>q": "\x1bP>|berth\x1b\\", "\x1b[>0q": "\x1bP>|berth\x1b\\", // XTVERSION
	"\x1b]10;?": "\x1b]10;rgb:ffff/ffff/ffff\x1b\\", "\x1b]10;?\a": "\x1b]10;rgb:ffff/ffff/ffff\a",
	"\x1b]11;?": "\x1b]11;rgb:0000/0000/0000\x1b\\", "\x1b]11;?\a": "\x1b]11;rgb:0000/0000/0000\a",
}

// The queries whose answer depends on the screen.
const (
	cursorPosition         = "\x1b[6n"
	extendedCursorPosition = "\x1b[?6n"
	textAreaSize           = "\x1b[18t"
)

// longestQuery bounds what is kept of a control string.
const longestQuery = 8

// Queries finds them in output, which may be cut anywhere. The zero value is ready.
type Queries struct {
	parser escape.Parser
	text   []byte
}

// Scan returns the queries that p completes.
func (q *Queries) Scan(p []byte) (found []Query) {
	for at := q.parser.SkipText(p); at < len(p); at += q.parser.SkipText(p[at:]) {
		token, n := q.parser.Next(p[at:])
		at += n
		switch token.Kind {
		case escape.CSI, escape.Escape, escape.StringStart:
			q.text = q.text[:0]
		case escape.StringPart, escape.StringEnd:
		default:
			continue
		}
		q.text = append(q.text, token.Bytes[:min(len(token.Bytes), longestQuery+1-len(q.text))]...)
		if !q.parser.Idle() || token.Kind == escape.CSI && token.Final() == 'm' { // colours are most of all sequences
			continue
		}
		if _, fixed := fixedAnswers[string(q.text)]; fixed || slices.Contains([]string{cursorPosition, extendedCursorPosition, textAreaSize}, string(q.text)) {
			found = append(found, Query{at, string(q.text)})
		}
	}
	return found
}

// Answer returns what a terminal would type. It calls model only if it needs the screen as it was at the query.
func (q Query) Answer(model func() *Screen) string {
	if answer, fixed := fixedAnswers[q.text]; fixed {
		return answer
	}
	s := model()
	row := s.y + 1
	if s.origin {
		row -= s.top
	}
	switch q.text {
	case cursorPosition:
		return fmt.Sprintf("\x1b[%d;%dR", row, s.column()+1)
	case extendedCursorPosition:
		return fmt.Sprintf("\x1b[?%d;%d;1R", row, s.column()+1)
	}
	return fmt.Sprintf("\x1b[8;%d;%dt", s.rows, s.cols)
}
