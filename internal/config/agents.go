package config

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/berth-ssh/berth/internal/agent"
)

// Agents bounds what an agent runs, and says how a person is asked.
type Agents struct {
	Timeout, MaxTimeout, TaskTimeout time.Duration
	ApprovalWait, ApprovalExpiry     time.Duration
	// Notify is a program on the host and its arguments, or empty.
	Notify []string
}

func defaultAgents() Agents {
	return Agents{
		Timeout: 30 * time.Minute, MaxTimeout: 4 * time.Hour, TaskTimeout: 24 * time.Hour,
		ApprovalWait: 5 * time.Minute, ApprovalExpiry: 24 * time.Hour,
	}
}

func (a *Agents) read(table value) {
	var ceiling *value
	table.table(fields{
		"timeout":         positive(&a.Timeout),
		"max_timeout":     func(v value) { a.MaxTimeout, ceiling = v.duration(time.Millisecond), &v },
		"task_timeout":    positive(&a.TaskTimeout),
		"approval_wait":   func(v value) { a.ApprovalWait = v.timeout() },
		"approval_expiry": positive(&a.ApprovalExpiry),
		"notify":          func(v value) { a.Notify = v.program() },
	})
	// Whichever of the two was left at its default gives way.
	switch {
	case a.Timeout <= a.MaxTimeout:
	case ceiling == nil:
		a.MaxTimeout = a.Timeout
	case a.Timeout == defaultAgents().Timeout:
		a.Timeout = a.MaxTimeout
	default:
		ceiling.fail("it is below timeout, which is %s; raise the one or lower the other", a.Timeout)
	}
}

func positive(field *time.Duration) func(value) {
	return func(v value) { *field = v.duration(time.Millisecond) }
}

// program reads a program and its arguments. A relative path is relative to the file.
func (v value) program() []string {
	if text, ok := v.raw().(string); ok && strings.ContainsAny(text, " \t") {
		v.fail(`no shell reads this; list the words, as in ["notify-send", "berth"]`)
	}
	words := parsedList(v, func(word string) (string, error) {
		if strings.Contains(word, "\x00") {
			return "", errors.New("an argument cannot hold a NUL byte")
		}
		return word, nil
	})
	switch {
	case len(words) == 0:
	case words[0] == "":
		v.fail("the program's name is empty")
	case strings.Contains(words[0], "/") && !filepath.IsAbs(words[0]):
		words[0] = filepath.Join(filepath.Dir(v.file), words[0])
	}
	return words
}

// defaultAgentPrograms are the well-known agents that run in a terminal.
func defaultAgentPrograms() map[string]string {
	programs := map[string]string{}
	for _, name := range agent.Names() {
		programs[name] = "guarded"
	}
	return programs
}

func (c *Config) agentPrograms(table value) map[string]string {
	const maxName = 100
	programs := map[string]string{}
	for _, v := range table.entries() {
		if name := v.name(); name == "" || len(name) > maxName || strings.ContainsAny(name, "/ \t\n\x00") {
			v.fail("not a program's name; give it without a directory or arguments, in at most %d bytes", maxName)
		}
		programs[v.name()] = v.choice(c.Policies.Names()...)
	}
	return programs
}
