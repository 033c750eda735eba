package journal

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// shellState is what the markers have told.
type shellState struct {
	known    bool       // there has been one
	atPrompt bool       // what is typed now is the shell's to report
	running  []*command // outermost first: one shell's command may be another shell

	// The shell reports hidden input like any other, if it is what reads it.
	hiddenHere bool // some was sent to this prompt
	hiddenLast bool // no line has been entered since some was sent

	typist  Typist  // of the commands since the last prompt
	claimed []*line // their lines, until they have stood in for a command's text
}

// command is one that a shell has begun.
type command struct {
	Entry
	shell  string
	output window
	pasted bool // its text is a whole paste, so the shell's status may be that of a part
}

func (s *shellState) innermost() *command {
	if s.atPrompt || len(s.running) == 0 {
		return nil
	}
	return s.running[len(s.running)-1]
}

func (s *shellState) keep(p []byte) {
	if c := s.innermost(); c != nil {
		c.output.write(p, tailWindow)
	}
}

// replaced reports whether the running command may have taken its shell's place, and so will never be reported as ended.
func (s *shellState) replaced() bool {
	c := s.innermost()
	return c != nil && strings.HasPrefix(strings.TrimSpace(c.Command), "exec ")
}

func (t *Tracker) marker(m marker) {
	s := &t.shell
	t.alternate = false // whatever was killed there did not switch back
	t.endAnswer()
	t.leaveDraft()
	if due := t.next(); due != nil && due.asked && !s.atPrompt && m.kind != commandBegins {
		due.turn = 0 // whoever asked has ended, without so much as a line break
		t.unanswered(due)
	}
	if at := slices.IndexFunc(s.running, func(c *command) bool { return c.shell == m.shell }); at >= 0 {
		if !s.running[at].pasted {
			s.running[at].Exit = m.status
		}
		t.finishFrom(at)
	}
	switch m.kind {
	case commandBegins:
		t.begin(m)
		s.atPrompt = false
	case promptBegins, commandEnded:
		// Lines that the shell read and did not run were empty, cancelled or malformed.
		t.lines = slices.DeleteFunc(t.lines, func(l *line) bool { return l.forShell })
		s.atPrompt, s.hiddenHere, s.claimed, s.typist = true, false, nil, Typist{}
	}
	s.known = true
}

func (t *Tracker) begin(m marker) {
	s := &t.shell
	if lines := t.claim(m.command); len(lines) > 0 {
		s.claimed, s.typist = lines, lines[len(lines)-1].who
	}
	who := cmp.Or(s.typist, t.typist)
	c := &command{shell: m.shell, Entry: Entry{
		Time: time.Now(), User: who.User, By: who.By, Source: sourceShell, Command: m.command, Directory: m.directory,
	}}
	if len(s.claimed) > 0 {
		c.Directory = cmp.Or(c.Directory, s.claimed[0].directory)
	}
	if m.command == "" {
		c.Source, c.Reconstructed, c.Command = sourceTyped, true, typedText(s.claimed)
	}
	// Only a paste can hold further commands, for which the shell will not prompt.
	pasted := slices.ContainsFunc(s.claimed, func(l *line) bool { return strings.Contains(strings.TrimSpace(l.text), "\n") })
	c.pasted = pasted && c.Reconstructed
	if c.pasted || !pasted {
		s.claimed = nil
	}
	if s.hiddenHere || s.hiddenLast && s.typist == (Typist{}) {
		c.Command = ""
	}
	// A running command holds no more than its entry will.
	c.Command, c.Directory = strings.Clone(clip(t.redact(c.Command), maxCommand)), strings.Clone(clip(t.redact(c.Directory), maxDirectory))
	if len(s.running) == maxShells {
		t.finish(s.running[0])
		s.running = slices.Delete(s.running, 0, 1)
	}
	s.running = append(s.running, c)
}

// typedText returns the text of lines, if the echo has confirmed all of it.
func typedText(lines []*line) string {
	var texts []string
	for _, l := range lines {
		if l.echo == notEchoed {
			return ""
		}
		texts = append(texts, l.text)
	}
	return strings.TrimRight(strings.Join(texts, "\n"), "\n")
}

// claim takes the lines of the command that the shell has begun off the queue, with all before them.
func (t *Tracker) claim(text string) []*line {
	last := -1
	for i, l := range t.lines {
		if l.forShell {
			last = i
		}
	}
	if last < 0 && (t.shell.atPrompt || !t.shell.known) {
		// Its echo was missed, or this Tracker began after the prompt.
		squeezed := squeeze(text)
		last = slices.IndexFunc(t.lines, func(l *line) bool {
			if text == "" {
				return !t.shell.known && l.echo != notEchoed
			}
			return slices.ContainsFunc(l.forms, func(form string) bool { return form != "" && strings.HasSuffix(squeezed, form) })
		})
		for i := last; i >= 0 && (i == last || !t.shell.known); i-- {
			t.lines[i].forShell = true
		}
	}
	claimed := slices.DeleteFunc(slices.Clone(t.lines[:last+1]), func(l *line) bool { return !l.forShell })
	t.resolve(last+1, false)
	return claimed
}

// finishExec adds an `exec`, once the program that it started is seen to take input.
func (t *Tracker) finishExec() {
	if t.shell.replaced() {
		t.shell.innermost().output = window{} // that program's prompt
		t.finishFrom(len(t.shell.running) - 1)
	}
}

// finishFrom adds a running command, and those inside it.
func (t *Tracker) finishFrom(at int) {
	for _, c := range slices.Backward(t.shell.running[at:]) {
		t.finish(c)
	}
	t.shell.running = slices.Delete(t.shell.running, at, len(t.shell.running))
}

func (t *Tracker) finish(c *command) {
	c.DurationMS, c.Tail = time.Since(c.Time).Milliseconds(), c.output.plain()
	t.emit(c.Entry)
}
