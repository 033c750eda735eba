package journal

import (
	"bytes"
	"slices"
	"strings"
	"time"
)

// text takes output that is no marker.
func (t *Tracker) text(p []byte) {
	if t.alternate {
		return
	}
	for len(p) > 0 && t.budget > 0 && t.screen != nil && t.watching() {
		part := p[:min(len(p), t.budget)]
		part, _, lineFeed := bytes.Cut(part, []byte{'\n'})
		t.screen.Feed(part)
		t.keep(part)
		p, t.budget = p[len(part):], t.budget-len(part)
		if lineFeed {
			t.lineFeed(p[:1])
			p, t.budget = p[1:], t.budget-1
		}
	}
	if len(p) > 0 {
		t.screen = nil
		t.keep(p)
	}
}

func (t *Tracker) keep(p []byte) {
	t.recent.write(p, promptWindow)
	if t.answering != nil {
		t.answer.write(p, tailWindow)
	}
	t.shell.keep(p)
}

// watching reports whether any input may still be echoed.
func (t *Tracker) watching() bool {
	return t.draft != nil || slices.ContainsFunc(t.lines, func(l *line) bool { return l.echo != echoedAtPrompt })
}

// alternateScreen notes that a full-screen program has begun or ended. What it was sent was no command,
// and what it shows is no tail.
func (t *Tracker) alternateScreen(on bool, sequence []byte) {
	if !on && !t.alternate && len(t.shell.running) == 0 && t.lastPrompt == "" {
		// The program was there before the Tracker, which took its keys for lines.
		t.lines = slices.DeleteFunc(t.lines, func(l *line) bool { return l.echo != echoedAtPrompt })
	}
	if on == t.alternate {
		return
	}
	t.dropDraft()
	t.alternate = on
	t.text(sequence) // the screen has seen the switch to the alternate one, and must see the switch back
}

func (t *Tracker) lineFeed(p []byte) {
	var echoed *line
	if above, below := t.screen.Wraps(); !below {
		// Reading a long line counts too, or a program could have one read again for every few bytes.
		t.budget -= above * t.columns / 2
		echoed = t.findEcho()
	}
	t.screen.Feed(p)
	if echoed == nil {
		t.keep(p)
		return
	}
	t.endAnswer()
	t.keep(p)
	if echoed.echo == echoedAtPrompt && !echoed.forShell {
		t.finishExec()
		t.resolve(slices.Index(t.lines, echoed), true)
		t.answering = echoed
	}
}

// next returns the line whose immediate echo is due.
func (t *Tracker) next() *line {
	for _, l := range t.lines {
		if l.turn > 0 {
			return l
		}
	}
	return nil
}

// findEcho returns the entered line, if any, that the screen's finished line shows.
func (t *Tracker) findEcho() *line {
	due := t.next()
	if due == nil {
		t.leaveDraft()
	} else {
		due.turn--
		if t.echoedAtOnce(due) {
			return due
		}
	}
	late := t.echoedLate()
	if due != nil && due.turn == 0 && due.asked && late == nil {
		t.unanswered(due)
	}
	return late
}

// echoedAtOnce looks for a line in the place where it was typed.
func (t *Tracker) echoedAtOnce(l *line) bool {
	trusted := l.asked && (t.shell.atPrompt || t.isCommandPrompt(l.prompt)) // elsewhere, arrow keys work a menu
	if l.unknown && (!trusted || l.height > 1) || !l.follows(l.prompt, t.screen.LastLines(l.height)) {
		return false
	}
	l.turn, l.echo = 0, echoedBare
	if l.asked {
		t.taken(l, l.prompt)
	}
	return true
}

// echoedLate looks for a line that was typed ahead, which a line editor shows once it reads it.
func (t *Tracker) echoedLate() *line {
	on := t.cursorLine()
	squeezed := squeeze(beforeGap(on))
	var recalled *line
	candidates := 0
	for _, l := range t.lines {
		if l.echo == echoedAtPrompt || l.forShell {
			continue
		}
		candidates++
		if candidates > maxLookahead {
			break
		}
		// Any prompt ends with an empty line, so only the first in the queue can be one.
		if prompt, ok := l.promptIn(squeezed); ok && (l.text != "" || candidates == 1) && (t.shell.atPrompt || t.isCommandPrompt(prompt)) {
			t.taken(l, "")
			return l
		}
		if l.unknown && !l.asked && candidates == 1 {
			recalled = l
		}
	}
	if recalled != nil && t.shell.atPrompt && t.lastPrompt != "" && recalled.follows(t.lastPrompt, on) {
		t.taken(recalled, "")
		return recalled
	}
	return nil
}

// taken notes that a program has shown a line at its prompt.
func (t *Tracker) taken(l *line, prompt string) {
	if t.answering != nil && l.height > 1 { // the rows of a paste are not the last line's output
		t.cutAnswer(l.height - 1)
	}
	if l.prompt != prompt {
		l.time = time.Now() // it has been waiting
	}
	l.turn, l.echo, l.forShell = 0, echoedAtPrompt, t.shell.atPrompt
	if prompt != "" && l.text != "" && len(prompt) <= promptWindow && !strings.HasSuffix(prompt, ": ") {
		t.lastPrompt = prompt
	}
}

// unanswered deals with a line that was typed at a prompt and not shown there.
func (t *Tracker) unanswered(l *line) {
	rest, _ := afterPrompt(t.cursorLine(), l.prompt)
	switch {
	case strings.HasSuffix(rest, "^C") && t.isCommandPrompt(l.prompt): // it is for the next prompt
	case t.shell.atPrompt: // keys that the model does not follow, as in vi mode: the marker has the text
		l.forShell = true
	case !t.isCommandPrompt(l.prompt) || !strings.ContainsFunc(rest, inWord): // a password
		t.hidden.remember(l.text)
		t.lines = slices.DeleteFunc(t.lines, func(other *line) bool { return other == l })
	}
}

func (t *Tracker) isCommandPrompt(text string) bool {
	return isCommandPrompt(text) || t.lastPrompt != "" && squeeze(text) == squeeze(t.lastPrompt)
}

// atCommandPrompt reports whether the screen, which has caught up, ends in an empty prompt.
func (t *Tracker) atCommandPrompt() bool {
	return !t.alternate && t.isCommandPrompt(t.screen.BeforeCursor())
}
