package journal

import (
	"slices"
	"strings"
	"time"
)

// input follows the keys, and returns the lines with any text that they entered.
func (t *Tracker) input(who Typist, p []byte, hidden bool) (entered []*line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || len(p) == 0 {
		return nil
	}
	if hidden {
		t.hidden.write(p)
		t.shell.hiddenHere, t.shell.hiddenLast = t.shell.atPrompt, true
		t.dropDraft()
		return nil
	}
	t.hidden.end()
	t.catchUp()
	t.budget = echoBudget + 4*min(len(p), maxLinesBytes)
	t.restartDraft()
	for k := range t.editor.keys(p) {
		effect := t.editor.press(k)
		if effect == enters {
			t.typist, t.shell.hiddenLast = who, false
		}
		switch {
		case effect == noKey:
		case t.alternate || effect == cancels:
			t.dropDraft()
		case effect == edits:
			t.beginDraft()
		default:
			if l := t.enter(who); l != nil && (l.text != "" || l.unknown) {
				entered = append(entered, l)
			}
		}
	}
	t.makeRoomFor(string(t.editor.text))
	t.stir()
	return entered
}

func (t *Tracker) beginDraft() {
	if t.draft != nil {
		return
	}
	t.draft, t.strayed = &line{}, false
	if t.next() == nil { // else the cursor is still on an earlier line
		t.draft.prompt = t.screen.BeforeCursor()
		t.draft.asked = isPrompt(t.draft.prompt)
	}
}

func (t *Tracker) dropDraft() {
	t.draft = nil
	t.editor.reset()
}

// leaveDraft notes that the output is moving on. What the terminal has echoed by now is waiting to be read,
// and will be part of the next line.
func (t *Tracker) leaveDraft() {
	if t.draft != nil && !t.strayed {
		typed := squeeze(t.draft.prompt + string(t.editor.text))
		t.strayed = len(t.editor.text) == 0 || !strings.HasPrefix(squeeze(t.cursorLine()), typed)
	}
}

// restartDraft forgets keys that a program has taken one by one, such as the q that ends a pager.
// Had they been typed ahead, the new prompt would not be empty.
func (t *Tracker) restartDraft() {
	if t.draft == nil || !t.strayed || t.next() != nil || !t.atCommandPrompt() {
		return
	}
	// After a list of completions the line is drawn again, and may look like a prompt: "$ sort >".
	if rest, ok := afterPrompt(t.cursorLine(), t.draft.prompt); !t.draft.asked || !ok || squeeze(beforeGap(rest)) == "" {
		t.dropDraft()
	}
}

// enter queues the draft to wait for its echo. It returns nil if too much is waiting.
func (t *Tracker) enter(who Typist) *line {
	t.beginDraft()
	l := t.draft
	l.who, l.time = who, time.Now()
	l.text, l.unknown = string(t.editor.text), t.editor.unknown
	t.dropDraft()
	t.makeRoomFor(l.text)
	l.height = 1 + strings.Count(l.text, "\n")
	l.turn = 2*l.height - 1 // readline draws a paste twice, the first time highlighted
	if !l.unknown {
		l.forms = slices.Compact([]string{squeeze(l.text), squeeze(t.redact(l.text))})
	}

	size := len(l.text) + len(l.prompt)
	for _, waiting := range t.lines {
		size += len(waiting.text) + len(waiting.prompt)
	}
	for len(t.lines) > 0 && (len(t.lines) >= maxLines || size > maxLinesBytes) {
		if t.lines[0].turn > 0 {
			return nil
		}
		size -= len(t.lines[0].text) + len(t.lines[0].prompt)
		t.resolve(1, false)
	}
	t.lines = append(t.lines, l)
	return l
}
