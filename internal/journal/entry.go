package journal

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// The sources of a Tracker's entries.
const (
	sourceShell = "shell"
	sourceTyped = "typed"
)

// Entry is one command.
type Entry struct {
	Time          time.Time `json:"time"` // when it began
	User          string    `json:"user"`
	By            string    `json:"by"`                // "person" or "agent"
	Program       string    `json:"program,omitempty"` // the agent program that started it inside a person's session
	Session       string    `json:"session,omitempty"`
	Source        string    `json:"source"` // "shell", "typed", "exec", "task", "mcp" or "gate"
	Command       string    `json:"command"`
	Directory     string    `json:"directory"`
	Exit          *int      `json:"exit,omitempty"`
	Signal        string    `json:"signal,omitempty"`
	Reason        string    `json:"reason,omitempty"`
	Approval      string    `json:"approval,omitempty"` // a request's ID
	DurationMS    int64     `json:"duration_ms"`
	Tail          string    `json:"tail,omitempty"`
	Reconstructed bool      `json:"reconstructed"` // Command is what was typed, not what a shell reported
}

// By is the word for Entry.By.
func By(agent bool) string {
	if agent {
		return "agent"
	}
	return "person"
}

// Failed reports whether the command ended badly, or was not let run.
func (e Entry) Failed() bool {
	if e.Exit != nil {
		return *e.Exit != 0
	}
	return e.Signal != "" || !slices.Contains([]string{"", "running", "started", "unanswered", "closed", "disconnected"}, e.Reason)
}

// names returns each user for which a search finds the entry. "" stands for everyone.
func (e Entry) names() []string { return []string{"", e.User, e.Program} }

func (e Entry) clipped() Entry {
	e.Command = clip(e.Command, maxCommand)
	e.Directory = clip(e.Directory, maxDirectory)
	e.Tail = clipFront(e.Tail, maxTail)
	for _, label := range []*string{&e.User, &e.By, &e.Program, &e.Session, &e.Source, &e.Signal, &e.Reason, &e.Approval} {
		*label = clip(*label, maxLabel)
	}
	return e
}

const ellipsis = "…"

// clip returns valid UTF-8 of at most limit bytes, which ends in an ellipsis if text was longer.
func clip(text string, limit int) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= limit {
		return text
	}
	end := limit - len(ellipsis)
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// clipFront is like clip, but keeps the end.
func clipFront(text string, limit int) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= limit {
		return text
	}
	start := len(text) - limit + len(ellipsis)
	for !utf8.RuneStart(text[start]) {
		start++
	}
	return ellipsis + text[start:]
}
