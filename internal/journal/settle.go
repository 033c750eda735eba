package journal

import (
	"slices"
	"strings"
	"time"
)

// stir notes activity, and sees to it that whatever waits for quiet is looked at.
func (t *Tracker) stir() {
	if !t.waiting() {
		return
	}
	t.activity = time.Now()
	if t.timer == nil {
		t.timer = time.AfterFunc(shortQuiet, t.settle)
	}
}

func (t *Tracker) waiting() bool { return len(t.lines) > 0 || t.shell.replaced() }

// settle adds the reconstructed lines that are over, and forgets those that nobody took for a command.
func (t *Tracker) settle() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return
	}
	quiet := time.Since(t.activity)
	var prompting bool
	if quiet >= shortQuiet {
		t.catchUp()
		prompting = t.shell.atPrompt || t.atCommandPrompt()
	}
	if prompting {
		t.finishExec()
	}
	over := 0
	for i, l := range t.lines {
		switch {
		case l.forShell: // its marker, or the next prompt, will come
		case l.echo == echoedAtPrompt && (prompting || quiet >= longQuiet || time.Since(l.time) >= maxWait),
			l.echo == echoedBare && prompting && !t.shell.atPrompt,
			l.turn == 0 && prompting && quiet >= longQuiet:
			over = i + 1
		}
	}
	t.resolve(over, !t.shell.atPrompt)
	if !t.watching() {
		t.screen = nil
	}
	if t.waiting() && quiet < longQuiet {
		t.timer.Reset(shortQuiet / 2)
	} else {
		t.timer = nil
	}
}

// resolve takes the first count lines off the queue, and adds those that were commands to a program without markers.
// read says that such a program has since prompted, and so has read the lines that only the terminal echoed.
func (t *Tracker) resolve(count int, read bool) {
	for _, l := range t.lines[:count] {
		if l == t.answering {
			t.endAnswer()
		}
		if !l.forShell && (l.echo == echoedAtPrompt || l.echo == echoedBare && read) {
			t.emit(Entry{
				Time: l.time, User: l.who.User, By: l.who.By, Source: sourceTyped, Reconstructed: true,
				Command: strings.TrimRight(l.text, "\n"), Directory: l.directory,
				DurationMS: max(0, l.ended.Sub(l.time).Milliseconds()), Tail: l.tail,
			})
		}
	}
	t.lines = slices.Delete(t.lines, 0, count)
	if len(t.lines) == 0 {
		t.lines = nil
	}
}

// endAnswer ends a reconstructed line's output, of which the unfinished last line is the next prompt.
func (t *Tracker) endAnswer() { t.cutAnswer(0) }

// cutAnswer is endAnswer without some finished lines as well.
func (t *Tracker) cutAnswer(lines int) {
	if t.answering == nil {
		return
	}
	tail := t.answer.plain()
	for range lines + 1 {
		tail = tail[:max(0, strings.LastIndexByte(tail, '\n'))]
	}
	t.answering.tail, t.answering.ended = tail, t.activity
	t.answering, t.answer = nil, window{}
}
