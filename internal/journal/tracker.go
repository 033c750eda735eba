package journal

import (
	"strings"
	"sync"
	"time"

	"github.com/berth-ssh/berth/internal/escape"
	"github.com/berth-ssh/berth/internal/screen"
)

// TokenVariable holds a journaled terminal's token in its environment. The shell's markers carry it.
const TokenVariable = "BERTH_JOURNAL"

// Typist is whoever writes to a terminal. By is "person" or "agent".
type Typist struct{ User, By string }

// Tracker turns one terminal's bytes into entries. It is safe for concurrent use.
//
// It has two sources. A shell that sends markers reports its own commands (shell.go). For every other
// program, the keys give a line (input.go), which counts once the output has shown it (echo.go) and becomes
// an entry when things are quiet (settle.go). A line that the shell has read only tells who typed its command.
type Tracker struct {
	redact func(string) string
	add    func(Entry)

	mu     sync.Mutex // guards the rest, and is held during add, which keeps entries in order
	closed bool
	typist Typist // who last pressed Enter

	editor  editor
	draft   *line // the line that is being typed
	strayed bool  // output has moved on to another line without showing the draft
	lines   []*line
	hidden  hiddenInput

	scanner    scanner
	alternate  bool
	recent     window // for catching the screen up
	columns    int
	screen     *screen.Screen // nil once it has missed any output
	budget     int            // how much more output it follows
	lastPrompt string         // at which a line was last echoed
	answering  *line          // whose output is arriving
	answer     window

	shell shellState

	timer    *time.Timer // nil while nothing waits for quiet
	activity time.Time
}

// NewTracker starts to follow a terminal, at any point of its life. Commands for which nobody pressed Enter are opener's.
// redact is applied to every text before it is clipped. Neither it nor add may call the Tracker.
func NewTracker(token string, opener Typist, redact func(string) string, add func(Entry)) *Tracker {
	t := &Tracker{redact: redact, add: add, typist: opener, columns: 80}
	t.editor.parser.Dialect = escape.Keys
	t.scanner.token = token
	return t
}

// Resize gives the terminal's width, which is 80 until then. The echo of a line that wraps cannot be read without it.
func (t *Tracker) Resize(cols int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if cols < screen.MinCols {
		return
	}
	t.columns = min(cols, screen.MaxCols)
	if t.screen != nil {
		t.screen.Resize(min(t.screen.Rows(), maxCells/t.columns), t.columns)
	}
}

// Input takes bytes just before they are written to the terminal. hidden says that they are not to be kept.
// dir gives the foreground process's directory. It is called at most once, if a line is entered, with no lock held.
func (t *Tracker) Input(who Typist, p []byte, hidden bool, dir func() string) {
	entered := t.input(who, p, hidden)
	if len(entered) == 0 {
		return
	}
	directory := dir()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, l := range entered {
		l.directory = directory
	}
}

// Output takes the terminal's redacted output, split anywhere.
func (t *Tracker) Output(p []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closed {
		t.scan(p)
		t.stir()
	}
}

// Close adds what is pending; a command that is still running has no exit code. Nothing is added once it has returned.
func (t *Tracker) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return
	}
	t.closed = true
	if t.timer != nil {
		t.timer.Stop()
	}
	t.endAnswer()
	t.resolve(len(t.lines), len(t.shell.running) == 0 && !t.shell.atPrompt)
	t.finishFrom(0)
	t.hidden, t.editor = hiddenInput{}, editor{}
}

func (t *Tracker) emit(e Entry) {
	if strings.TrimSpace(e.Command) == "" {
		return
	}
	e.Command, e.Directory = t.redact(e.Command), t.redact(e.Directory)
	e.Tail = t.redact(t.hidden.mask(strings.Trim(e.Tail, "\n")))
	t.add(e.clipped())
}
