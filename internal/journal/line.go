package journal

import (
	"strings"
	"time"
	"unicode"

	"github.com/berth-ssh/berth/internal/screen"
)

const gap = string(screen.Gap)

// line is one line of input, from its Enter until it has become an entry or turned out to be no command.
type line struct {
	who       Typist
	time      time.Time
	directory string
	text      string
	unknown   bool     // only the echo can tell the text
	forms     []string // how the echo may read, squeezed: as typed, and redacted
	height    int      // more than 1 if newlines were pasted

	prompt string // what stood before the cursor at its first key
	asked  bool   // it was typed at that prompt, and not ahead of an earlier line
	turn   int    // how many more lines of output could be its immediate echo

	echo     echo
	forShell bool // the shell that sends markers read it
	tail     string
	ended    time.Time
}

// echo is the evidence that a line was no secret.
type echo int

const (
	notEchoed echo = iota
	// echoedBare is without a prompt. The terminal does that for whatever is typed while a program is busy,
	// so who reads the line, and whether as a command, is still open.
	echoedBare
	echoedAtPrompt
)

// squeeze leaves what a line editor is bound to show as it was typed: it lays out blanks as it likes.
func squeeze(text string) string {
	return strings.Map(func(r rune) rune {
		if r == screen.Gap || unicode.IsSpace(r) || screen.Width(r) == 0 {
			return -1
		}
		return r
	}, text)
}

// afterPrompt returns what follows a prompt on a line of the screen.
func afterPrompt(text, prompt string) (string, bool) {
	if len(text) < len(prompt) {
		text += strings.Repeat(" ", len(prompt)-len(text))
	}
	return text[len(prompt):], strings.ReplaceAll(text[:len(prompt)], gap, " ") == prompt
}

// beforeGap leaves out a prompt on the right, to which the cursor jumped.
func beforeGap(text string) string {
	text, _, _ = strings.Cut(text, gap+gap)
	return text
}

// follows reports whether the screen shows exactly this line after prompt. It learns an unknown line's text.
func (l *line) follows(prompt, shown string) bool {
	rest, ok := afterPrompt(shown, prompt)
	if !ok {
		return false
	}
	if !l.unknown {
		return l.reads(squeeze(rest)) || l.reads(squeeze(beforeGap(rest)))
	}
	rest = strings.TrimRight(strings.ReplaceAll(beforeGap(rest), gap, " "), " ")
	if !strings.ContainsFunc(rest, inWord) { // a row of asterisks is no echo
		return false
	}
	l.text = rest
	return true
}

func (l *line) reads(squeezed string) bool {
	for _, form := range l.forms {
		if form == squeezed {
			return true
		}
	}
	return false
}

// promptIn returns what stands before this line in squeezed, a line of the screen that ends with it.
func (l *line) promptIn(squeezed string) (string, bool) {
	for _, form := range l.forms {
		if prompt, ok := strings.CutSuffix(squeezed, form); ok && prompt != "" {
			return prompt, true
		}
	}
	return "", false
}

// isPrompt tells a prompt or a question from the unfinished output of a busy program.
func isPrompt(text string) bool {
	return strings.TrimSpace(text) != "" && strings.ContainsAny(text[len(text)-1:], " >$#")
}

// isCommandPrompt knows the usual prompts of shells, REPLs and debuggers. "Password:" is none.
func isCommandPrompt(text string) bool {
	text = strings.TrimSpace(text)
	for _, end := range [...]string{">", "$", "#", "❯", "»", "λ", "db)"} {
		if strings.HasSuffix(text, end) {
			return true
		}
	}
	if rest, ok := strings.CutSuffix(text, "%"); ok { // zsh, unless it is progress
		return strings.TrimLeft(rest[strings.LastIndexAny(rest, " [(")+1:], "0123456789.") != "" || rest == ""
	}
	return text == "..." || strings.HasPrefix(text, "In") && strings.HasSuffix(text, "]:")
}
