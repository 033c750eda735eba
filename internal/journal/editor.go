package journal

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/berth-ssh/berth/internal/escape"
)

const (
	control   = 0x1f // control & 'A' is Ctrl-A
	backspace = 0x7f
	maxKilled = 512 // characters kept for Ctrl-Y; after a longer kill, the echo has to tell
)

// editor follows the keys that readline, zsh and most REPLs have in common.
type editor struct {
	parser  escape.Parser
	text    []rune
	cursor  int
	unknown bool // a key was pressed whose effect only the program knows, such as Tab or Up

	killed   []rune
	killing  bool // the last key killed text, so the next kill adds to it
	pasting  bool
	quoting  bool // after Ctrl-V
	afterCR  bool
	killLost bool // killed is not what the program would yank
}

// effect is what a key does to the line as a whole.
type effect int

const (
	noKey effect = iota // the terminal's answer to a query, or the LF of a CR LF
	edits
	enters
	cancels
)

func (e *editor) reset() {
	e.text, e.cursor, e.unknown = nil, 0, false
}

// A key is a character, or ESC with the rest of its sequence.
type key struct {
	r        rune
	sequence string
}

// keys splits input, which may be cut anywhere. It leaves out control strings, which are the terminal's answers.
func (e *editor) keys(p []byte) iter.Seq[key] {
	return func(yield func(key) bool) {
		for len(p) > 0 {
			token, size := e.parser.Next(p)
			p = p[size:]
			switch token.Kind {
			case escape.Escape, escape.CSI:
				if !yield(key{escape.ESC, string(token.Bytes[1:])}) {
					return
				}
			case escape.ASCII, escape.Unicode, escape.Control:
				for _, r := range string(token.Bytes) {
					if !yield(key{r: r}) {
						return
					}
				}
			}
		}
	}
}

// press takes one key. After enters or cancels, the caller resets the line.
func (e *editor) press(k key) effect {
	r, sequence := k.r, k.sequence
	if isReport(sequence) {
		return noKey
	}
	afterCR, wasKilling, quoted := e.afterCR, e.killing, e.quoting
	e.afterCR, e.killing, e.quoting = r == '\r', false, false
	switch {
	case sequence == "[200~" || sequence == "[201~":
		e.pasting = sequence == "[200~"
	case r == '\n' && afterCR && !e.pasting: // one Enter; a program that sees two gets an empty line
		return noKey
	case r == control&'C' && !quoted:
		e.pasting = false
		return cancels
	case e.pasting && (r == '\r' || r == '\n'):
		e.insert('\n')
	case e.pasting && r == '\t', !unicode.IsControl(r):
		e.insert(r)
	case e.pasting || quoted:
		e.unknown = true
	case r == '\r' || r == '\n':
		return enters
	case r == escape.ESC:
		e.sequence(sequence, wasKilling)
	default:
		return e.control(r, wasKilling)
	}
	return edits
}

// isReport recognises what a terminal sends by itself: its focus, cursor position, attributes and modes, and the end of a string.
func isReport(sequence string) bool {
	return sequence == "[I" || sequence == "[O" || sequence == `\` ||
		len(sequence) > 2 && sequence[0] == '[' && (sequence[1] == '?' || strings.ContainsAny(sequence[len(sequence)-1:], "Rcnty"))
}

func (e *editor) control(r rune, wasKilling bool) effect {
	switch r {
	case control & 'A':
		e.move(0)
	case control & 'E':
		e.move(len(e.text))
	case control & 'B':
		e.move(e.cursor - 1)
	case control & 'F':
		e.move(e.cursor + 1)
	case backspace, control & 'H':
		e.remove(e.cursor - 1)
	case control & 'D':
		if len(e.text) == 0 && !e.unknown {
			return cancels
		}
		e.remove(e.cursor + 1)
	case control & 'U':
		e.kill(0, wasKilling)
	case control & 'K':
		e.kill(len(e.text), wasKilling)
	case control & 'W':
		e.kill(e.wordBefore(func(r rune) bool { return !unicode.IsSpace(r) }), wasKilling)
	case control & 'Y':
		e.unknown = e.unknown || e.killLost
		e.insert(e.killed...)
	case control & 'V':
		e.quoting = true
	case control & 'Z', control & '\\':
		return cancels
	case control & 'L':
	default:
		e.unknown = true
	}
	return edits
}

func (e *editor) sequence(sequence string, wasKilling bool) {
	switch sequence {
	case "[D", "OD":
		e.move(e.cursor - 1)
	case "[C", "OC":
		e.unknown = e.unknown || e.cursor == len(e.text) // accepts a suggestion, where there are any
		e.move(e.cursor + 1)
	case "[H", "OH", "[1~", "[7~":
		e.move(0)
	case "[F", "OF", "[4~", "[8~":
		e.move(len(e.text))
	case "[3~":
		e.remove(e.cursor + 1)
	case "b", "[1;5D", "[1;3D":
		e.move(e.wordBefore(inWord))
	case "f", "[1;5C", "[1;3C":
		e.move(e.wordAfter())
	case "d":
		e.kill(e.wordAfter(), wasKilling)
	case "\x7f":
		e.kill(e.wordBefore(inWord), wasKilling)
	default:
		e.unknown = true
	}
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func (e *editor) wordBefore(inWord func(rune) bool) int {
	at := e.cursor
	for at > 0 && !inWord(e.text[at-1]) {
		at--
	}
	for at > 0 && inWord(e.text[at-1]) {
		at--
	}
	return at
}

func (e *editor) wordAfter() int {
	at := e.cursor
	for at < len(e.text) && !inWord(e.text[at]) {
		at++
	}
	for at < len(e.text) && inWord(e.text[at]) {
		at++
	}
	return at
}

func (e *editor) move(to int) { e.cursor = max(0, min(to, len(e.text))) }

func (e *editor) insert(text ...rune) {
	if len(e.text)+len(text) > maxTyped {
		e.unknown = true
		return
	}
	e.text = slices.Insert(e.text, e.cursor, text...)
	e.cursor += len(text)
}

// remove deletes from the cursor to a place on either side of it.
func (e *editor) remove(to int) {
	from, to := max(0, min(e.cursor, to)), min(len(e.text), max(e.cursor, to))
	e.text, e.cursor = slices.Delete(e.text, from, to), from
}

func (e *editor) kill(to int, wasKilling bool) {
	e.killing = true
	if to == e.cursor && !e.unknown {
		return
	}
	if !wasKilling {
		e.killed, e.killLost = nil, false
	}
	if to < e.cursor {
		e.killed = slices.Concat(e.text[to:e.cursor], e.killed)
	} else {
		e.killed = slices.Concat(e.killed, e.text[e.cursor:to])
	}
	if e.unknown || len(e.killed) > maxKilled {
		e.killed, e.killLost = nil, true
	}
	e.remove(to)
}
