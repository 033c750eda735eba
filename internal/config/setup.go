package config

import (
	"errors"
	"strings"
	"time"
)

// DefaultSetupTimeout is time to clone a large repository and install what it needs.
const DefaultSetupTimeout = 15 * time.Minute

// Setup is how a workspace begins and ends.
type Setup struct {
	// Once and OnStart are shell text, or empty.
	Once, OnStart string
	// Timeout bounds Once; zero is DefaultSetupTimeout.
	Timeout time.Duration
	// Dir is where both run, if not in the home directory. While Held is set, neither does.
	Dir  string
	Held bool
	// DeleteAfter is zero for never.
	DeleteAfter time.Duration
}

func setupFields(l *layer) fields {
	return fields{
		"setup": setting(l, value.shellText,
			func(w *Workspace, text string) { w.Setup.Once = text }),
		"on_start": setting(l, value.shellText,
			func(w *Workspace, text string) { w.Setup.OnStart = text }),
		"setup_timeout": setting(l, func(v value) time.Duration { return v.duration(time.Millisecond) },
			func(w *Workspace, d time.Duration) { w.Setup.Timeout = d }),
		"delete_after": setting(l, value.timeout,
			func(w *Workspace, d time.Duration) { w.Setup.DeleteAfter = d }),
	}
}

func (v value) shellText() string {
	return parsed(v, func(text string) (string, error) {
		if strings.Contains(text, "\x00") {
			return "", errors.New("a command cannot hold a NUL byte")
		}
		return strings.TrimSpace(text), nil
	})
}
